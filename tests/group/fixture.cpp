#include "group/fixture.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#ifdef CHECKMAT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace checkmat::test::group {
namespace {

template <Element T>
std::vector<T> narrowed(const std::vector<double>& cells) {
  std::vector<T> elements(cells.size());
  std::ranges::transform(cells, elements.begin(),
                         [](double cell) { return T{static_cast<Scalar<T>>(cell)}; });
  return elements;
}

template <Element T>
std::vector<double> widened(const std::vector<T>& elements) {
  std::vector<double> cells(elements.size());
  std::ranges::transform(elements, cells.begin(), [](T element) { return static_cast<Scalar<T>>(element); });
  return cells;
}

template <Element T>
HostMatrixView<T> matrix_in(std::vector<T>& elements, const Operand& x, Size batches) {
  return HostMatrixView<T>{elements.data() + x.placement.margin, x.rows, x.cols, x.placement.layout,
                           x.leading}
      .batched(batches, x.stride);
}

}  // namespace

template <>
Cpu new_context<Cpu>() {
  return {};
}

#ifdef CHECKMAT_WITH_CUDA
template <>
Cuda new_context<Cuda>() {
  cudaStream_t stream = nullptr;
  REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  return Cuda{stream};
}
#endif

std::vector<Size> Multiplied::panels() const {
  std::vector<Size> counts(report.members.size());
  std::ranges::transform(report.members, counts.begin(), &GroupMemberReport::panels);
  return counts;
}

Size Multiplied::all_panels() const {
  const std::vector<Size> counts = panels();
  return std::accumulate(counts.begin(), counts.end(), Size{0});
}

Multiplied multiply(DeviceGroup& group, const Problem& problem) {
  const Recipe& recipe = problem.recipe;
  return with_element(recipe.method.precision, [&]<Element T>(T) {
    std::vector<T> a = narrowed<T>(problem.a.cells);
    std::vector<T> b = narrowed<T>(problem.b.cells);
    std::vector<T> c = narrowed<T>(problem.c.cells);
    const std::array before{widened(a), widened(b)};
    const GroupReport report =
        group.multiply(static_cast<Scalar<T>>(recipe.alpha), matrix_in(a, problem.a, recipe.batches),
                       matrix_in(b, problem.b, recipe.batches), static_cast<Scalar<T>>(recipe.beta),
                       matrix_in(c, problem.c, recipe.batches), recipe.method.options());
    return Multiplied{report, widened(c),
                      same_bits(before[0], widened(a)) && same_bits(before[1], widened(b))};
  });
}

Multiplied expect(DeviceGroup& group, const Problem& problem, Status status, Within within) {
  Multiplied product = multiply(group, problem);
  std::string members;
  Size faults = 0;
  for (const GroupMemberReport& member : product.report.members) {
    members += "\n  " + member.name + ": " + std::to_string(member.panels) + " panels, " +
               std::to_string(member.faults_detected) + " faults; " + member.reason;
    faults += member.faults_detected;
  }
  INFO(describe(problem.recipe) << members);
  CHECK(to_string(product.report.status) == to_string(status));
  CHECK(product.report.faults_detected == faults);
  if (status == Status::clean || status == Status::corrected)
    CHECK((faults > 0) == (status == Status::corrected));
  CHECK(product.inputs_intact);
  const std::string flaw = product.report.ok() ? Judge{problem}.flaw(product.c, within) : "";
  INFO(flaw);
  REQUIRE(flaw.empty());
  return product;
}

bool same_bits(const std::vector<double>& x, const std::vector<double>& y) {
  return x.size() == y.size() &&
         (x.empty() || std::memcmp(x.data(), y.data(), sizeof(double) * x.size()) == 0);
}

Recipe draw_recipe(std::mt19937_64& random, const std::vector<Precision>& precisions) {
  const auto below = [&](Size limit) {
    return static_cast<Size>(random() % static_cast<std::uint64_t>(limit));
  };
  const auto placement = [&](Size batchings) {
    return Placement{.layout = below(2) == 0 ? Layout::column_major : Layout::row_major,
                     .padding = below(3),
                     .margin = below(2),
                     .batching = static_cast<Batching>(below(batchings))};
  };
  constexpr std::array factors{0.0, 1.0, -0.5, 2.0};
  return {.method = {precisions[random() % precisions.size()], static_cast<GemmCheck>(below(3))},
          .m = 1 + below(48),
          .n = 1 + below(48),
          .k = 1 + below(48),
          .batches = below(3) == 0 ? 2 + below(2) : 1,
          .alpha = factors.at(below(10) == 0 ? 0 : 1 + random() % 3),
          .beta = factors.at(random() % 4),
          .a = placement(3),
          .b = placement(3),
          .c = placement(2),
          .seed = random() % 1000};
}

void Meddler::upload(std::byte* to, detail::ByteSpan from) {
  if (before_upload) before_upload(uploads, {const_cast<std::byte*>(from.data()), from.size()});
  ++uploads;
  if (!inner_->is_gpu()) std::memset(to, 0xFF, from.size());
  up_.push_back({to, from});
}

void Meddler::download(std::byte* to, detail::ByteSpan from) {
  std::memset(to, 0xFF, from.size());
  down_.push_back({to, from});
}

void Meddler::wait() {
  const std::vector<Transfer> fetched = std::exchange(down_, {});
  for (const Transfer& transfer : std::exchange(up_, {})) inner_->upload(transfer.to, transfer.from);
  for (const Transfer& transfer : fetched) inner_->download(transfer.to, transfer.from);
  inner_->wait();
  for (const Transfer& transfer : fetched) {
    if (after_download) after_download(downloads, {transfer.to, transfer.from.size()});
    ++downloads;
  }
}

detail::group::Digests Meddler::digests() {
  if (!up_.empty() && !down_.empty()) ++busiest_steps;
  const detail::group::Digests taken = inner_->digests();
  if (steps++ == rot.first) {
    const detail::group::Memory zeros = inner_->allocate_staging(8);
    std::memset(zeros.get(), 0, 8);
    inner_->upload(const_cast<std::byte*>(regions_.at(rot.second).data()), {zeros.get(), 8});
    inner_->wait();
  }
  return taken;
}

}  // namespace checkmat::test::group
