#include "group.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <cublasXt.h>

#include <checkmat/backend/cpu.hpp>
#include <checkmat/backend/transfer.hpp>
#include <checkmat/check/detail/digest.hpp>
#include <checkmat/distributed/device_group.hpp>

#include "peers/vendor.hpp"

namespace checkmat::bench {
namespace {

/// A, B and C one after the other in host memory, which is pageable or pinned.
class HostProduct {
 public:
  static constexpr int n = 8192;
  static constexpr Size each = Size{n} * n;
  static constexpr std::size_t bytes = sizeof(double) * each;

  explicit HostProduct(bool pinned) {
    if (pinned) {
      void* memory = nullptr;
      check(cudaMallocHost(&memory, 3 * bytes));
      elements_ = {static_cast<double*>(memory), cudaFreeHost};
    } else {
      elements_ = std::make_unique_for_overwrite<double[]>(3 * each);
    }
    double* const inputs = a();
#pragma omp parallel for
    for (Size i = 0; i < 2 * each; ++i) inputs[i] = uniform(i);
    weights_.resize(n);
    for (std::size_t i = 0; i < weights_.size(); ++i) weights_[i] = 2 + uniform(static_cast<Size>(i));
    expected_ = combine(combine(weights_, a()), b());
  }

  [[nodiscard]] double* a() const { return elements_.get(); }
  [[nodiscard]] double* b() const { return a() + each; }
  [[nodiscard]] double* c() const { return b() + each; }

  /// Warms `multiply` up, and verifies that it gives wᵀC = (wᵀA)·B.
  [[nodiscard]] Entrant entrant(const std::string& name, const std::function<void()>& multiply) const {
    double* const result = c();
#pragma omp parallel for
    for (Size i = 0; i < each; ++i) result[i] = 0;
    multiply();
    const auto close = [](double x, double y) { return std::abs(x - y) < 1e-7; };
    verify(std::ranges::equal(combine(weights_, c()), expected_, close), name, "the product is wrong");
    return plain_entrant(name, [multiply] { return rested_ms(multiply); });
  }

 private:
  static double uniform(Size i) {
    return static_cast<double>(detail::scramble(static_cast<std::uint64_t>(i)) >> 11) * 0x1p-52 - 1;
  }

  /// The weighted sum of a matrix's rows.
  static std::vector<double> combine(const std::vector<double>& weights, const double* matrix) {
    std::vector<double> sums(weights.size());
#pragma omp parallel for
    for (std::size_t col = 0; col < sums.size(); ++col) {
      long double sum = 0;
      for (std::size_t row = 0; row < weights.size(); ++row) sum += weights[row] * matrix[row + col * n];
      sums[col] = static_cast<double>(sum);
    }
    return sums;
  }

  std::shared_ptr<double[]> elements_;
  std::vector<double> weights_;
  std::vector<double> expected_;
};

/// Uploads A and B whole, multiplies and downloads C, in device memory that is allocated beforehand.
Entrant copying_peer(const std::string& name, const Vendor& vendor, const HostProduct& host, double* device) {
  return host.entrant(name, [&vendor, &host, device] {
    constexpr int n = HostProduct::n;
    const double one = 1;
    const double zero = 0;
    double* const b = device + HostProduct::each;
    double* const c = b + HostProduct::each;
    check(cudaMemcpyAsync(device, host.a(), 2 * HostProduct::bytes, cudaMemcpyHostToDevice, vendor.stream()));
    check(cublasDgemm(vendor.blas(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, device, n, b, n, &zero, c, n));
    check(cudaMemcpyAsync(host.c(), c, HostProduct::bytes, cudaMemcpyDeviceToHost, vendor.stream()));
    check(cudaStreamSynchronize(vendor.stream()));
  });
}

Entrant xt_peer(int device, const HostProduct& host) {
  cublasXtHandle_t made = nullptr;
  check(cublasXtCreate(&made));
  const std::shared_ptr<cublasXtContext> handle{made, cublasXtDestroy};
  check(cublasXtDeviceSelect(made, 1, &device));
  check(cublasXtSetBlockDim(made, 4096));
  return host.entrant("cublasXt", [handle, &host] {
    constexpr std::size_t n = HostProduct::n;
    const double one = 1;
    const double zero = 0;
    check(cublasXtDgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, host.a(), n, host.b(), n,
                        &zero, host.c(), n));
  });
}

enum class Partner : std::uint8_t { none, second_context, cpu };

struct GroupCase {
  std::string name;
  Partner partner = Partner::none;
  GroupOptions options{};
  std::optional<Size> max_workspace_bytes{};
  bool all_peers = false;
};

Result group_case(benchmark::State& state, const Cuda& gpu, const GroupCase& one) {
  const HostProduct host{false};
  const auto stream = make_stream();
  DeviceGroup group{one.options};
  group.add(gpu, {.max_workspace_bytes = one.max_workspace_bytes});
  if (one.partner == Partner::second_context) group.add(Cuda{stream.get()});
  if (one.partner == Partner::cpu) group.add(Cpu{});
  GroupReport report;
  std::optional<double> first_ms;
  const auto multiply = [&] {
    constexpr Size n = HostProduct::n;
    const Stopwatch watch;
    report = group.multiply(1, {host.a(), n, n}, {host.b(), n, n}, 0, HostMatrixView<double>{host.c(), n, n});
    if (!first_ms) first_ms = watch.ms();
    for (const GroupMemberReport& member : report.members)
      verify(!member.retired, member.name, member.reason);
    verify_status(report.status, "checkmat");
  };

  const Vendor vendor{gpu};
  auto device = allocate<double>(gpu, 3 * HostProduct::each);
  std::vector entrants{host.entrant("checkmat", multiply),
                       copying_peer("copy-cublas", vendor, host, device.data())};
  std::optional<HostProduct> pinned;
  if (one.all_peers) {
    entrants.push_back(copying_peer("pinned-copy-cublas", vendor, pinned.emplace(true), device.data()));
    entrants.push_back(xt_peer(gpu.device(), host));
  }
  const std::vector<Timing> timings = race(state, entrants);
  const Size partners = one.partner == Partner::none ? 0 : report.members[1].panels;
  return {.ours = timings[0],
          .peers = {timings.begin() + 1, timings.end()},
          .figures = {{"first_ms", *first_ms},
                      {"panels", static_cast<double>(report.members[0].panels + partners)},
                      {"partner_panels", static_cast<double>(partners)}}};
}

}  // namespace

std::vector<ContextBenchmark> group_benchmarks() {
  constexpr GroupSchedule stealing = GroupSchedule::stealing;
  std::vector<ContextBenchmark> benchmarks;
  for (const GroupCase& one : std::vector<GroupCase>{
           {.name = "one-gpu", .all_peers = true},
           {.name = "one-gpu/256-MiB", .max_workspace_bytes = Size{256} << 20},
           {"two-contexts/fixed", Partner::second_context},
           {"two-contexts/stealing", Partner::second_context, {.schedule = stealing}},
           {"gpu-and-cpu/fixed", Partner::cpu, {.panel = 1024}},
           {"gpu-and-cpu/stealing", Partner::cpu, {.schedule = stealing, .panel = 1024}}}) {
    benchmarks.push_back(
        {"group/" + one.name,
         one.all_peers ? "A group of one GPU, on FP64 host matrices of 8192 x 8192"
                       : "Other groups, on the same matrices",
         3, [one](benchmark::State& state, const Cuda& gpu) { return group_case(state, gpu, one); }});
  }
  return benchmarks;
}

}  // namespace checkmat::bench
