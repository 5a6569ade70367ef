// Misuse of a group, and the threads that it may be called on.

#include <algorithm>
#include <limits>
#include <stdexcept>

#include <omp.h>

#ifdef CHECKMAT_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#include "group/fixture.hpp"

namespace checkmat::test::group {
namespace {

/// The argument that an InvalidArgument names.
std::string refused_argument(const std::function<void()>& call) {
  try {
    call();
  } catch (const InvalidArgument& error) {
    const std::string message = error.what();
    return message.substr(0, message.find(':'));
  }
  return "none";
}

TEST_CASE("group: bad options and members are refused", "[group]") {
  CHECK(refused_argument([] { const DeviceGroup group{{.panel = 0}}; }) == "panel");
  DeviceGroup group;
  const Cpu cpu;
  for (const double share : {0.0, -1.0, 1e300, std::numeric_limits<double>::quiet_NaN()})
    CHECK(refused_argument([&] { group.add(cpu, {.share = share}); }) == "share");
  CHECK(refused_argument([&] { group.add(cpu, {.max_workspace_bytes = least_memory - 1}); }) ==
        "max_workspace_bytes");
  CHECK(refused_argument([&] { group.reinstate(0); }) == "member");
  CHECK(group.add(cpu) == 0);
  CHECK(refused_argument([&] { group.add(Cpu{cpu}); }) == "context");
  CHECK(group.add(Cpu{}) == 1);
}

TEST_CASE("group: a bad call is refused before C is touched", "[group]") {
  const std::vector<float> ones(16, 1);
  std::vector<float> c(16, 7);
  const HostMatrixView<const float> square{ones.data(), 4, 4};
  const HostMatrixView<float> result{c.data(), 4, 4};
  DeviceGroup group;
  const auto refusal = [&](HostMatrixView<const float> a, HostMatrixView<const float> b,
                           const GemmOptions& options = {}) {
    return refused_argument([&] { static_cast<void>(group.multiply(1, a, b, 0, result, options)); });
  };
  CHECK(refusal(square, square) == "group");
  Cpu one;
  Cpu other;
  group.add(one);
  group.add(other);
  CHECK(refusal(square, square.block(0, 0, 3, 4)) == "b");
  CHECK(refusal({nullptr, 4, 4}, square) == "a");
  CHECK(refusal(square, result) == "c");
  CHECK(refusal(square, square, {.tf32 = true}) == "precision");
  other.set_injector(inject(one, {.count = 0}));
  CHECK(refusal(square, square) == "injector");
  CHECK(c == std::vector<float>(16, 7));

  other.set_injector(nullptr);
  CHECK(refusal(square, square) == "none");
  CHECK(c == std::vector<float>(16, 4));
}

TEST_CASE("group: a handler that throws leaves C finished and the group usable", "[group]") {
  Cpu cpu;
  DeviceGroup group;
  group.add(cpu);
  inject(cpu, {.kind = FaultKind::nan, .site = Site::output});
  cpu.on_event([](const Event&) { throw std::runtime_error{"from the handler"}; });
  const std::vector<double> ones(16, 1);
  std::vector<double> c(16);
  const HostMatrixView<const double> square{ones.data(), 4, 4};
  CHECK_THROWS_WITH(group.multiply(1, square, square, 0, HostMatrixView<double>{c.data(), 4, 4}),
                    "from the handler");
  CHECK(c == std::vector<double>(16, 4));
  cpu.set_injector(nullptr);
  expect(group, make_problem({.m = 20, .n = 20}), Status::clean);
}

CHECKMAT_BACKEND_TEST("group: inside a parallel region one thread drives all members", "[group]") {
  const Problem problem = make_problem({.m = 96, .n = 96, .k = 40, .beta = 1});
  const int levels = omp_get_max_active_levels();
  std::array<Trio<TestType>, 2> trios;
  std::array<Multiplied, 2> products;
  inject(trios[1].first, {.kind = FaultKind::nan, .persistent = true, .site = Site::output});
  std::array groups{trios[0].group({.panel = 32}),
                    trios[1].group({.schedule = GroupSchedule::stealing, .panel = 32})};
#pragma omp parallel for num_threads(2) default(none) shared(groups, problem, products)
  for (std::size_t k = 0; k < 2; ++k) products[k] = multiply(groups[k], problem);

  CHECK(same_bits(products[0].c, expect(groups[0], problem, Status::clean).c));
  CHECK(products[1].report.status == Status::corrected);
  CHECK(products[1].report.members[0].retired);
  CHECK(Judge{problem}.flaw(products[1].c).empty());
  CHECK(omp_get_max_active_levels() == levels);
}

#ifdef CHECKMAT_WITH_CUDA

TEST_CASE("group: the CPU takes no part in a precision that it lacks", "[group][cuda]") {
  Trio<Cuda> trio;
  DeviceGroup group = trio.group({.panel = 32});
  const Problem problem = make_problem({.method = {Precision::f16}, .m = 64, .n = 64, .k = 100});
  const Multiplied product = expect(group, problem, Status::clean);
  CHECK(product.panels() == std::vector<Size>{2, 2, 0});
  CHECK(!product.report.members[2].retired);
  CHECK(product.report.members[2].reason.starts_with("precision"));

  inject(trio.first, {.kind = FaultKind::nan, .persistent = true, .site = Site::output});
  inject(trio.second, {.kind = FaultKind::nan, .persistent = true, .site = Site::output});
  expect(group, problem, Status::failed);
}

TEST_CASE("group: a 16-bit product too deep for the memory is refused", "[group][cuda]") {
  DeviceGroup group;
  group.add(Cuda{}, {.max_workspace_bytes = least_memory});
  const Problem problem = make_problem({.method = {Precision::bf16}, .m = 1, .n = 1, .k = 100000});
  CHECK(refused_argument([&] { static_cast<void>(multiply(group, problem)); }) == "max_workspace_bytes");
}

TEST_CASE("group: contexts may share the default stream", "[group][cuda]") {
  DeviceGroup group{{.panel = 32}};
  group.add(Cuda{});
  group.add(Cuda{});
  CHECK(expect(group, make_problem({.m = 128, .n = 96, .k = 70, .beta = 1}), Status::clean).panels() ==
        std::vector<Size>{6, 6});
}

TEST_CASE("group: a stream that is being captured is refused", "[group][cuda]") {
  const Cuda gpu = new_context<Cuda>();
  DeviceGroup group;
  group.add(gpu);
  const Problem problem = make_problem({});
  REQUIRE(cudaStreamBeginCapture(gpu.stream(), cudaStreamCaptureModeThreadLocal) == cudaSuccess);
  CHECK(refused_argument([&] { static_cast<void>(multiply(group, problem)); }) == "stream");
  cudaGraph_t graph = nullptr;
  REQUIRE(cudaStreamEndCapture(gpu.stream(), &graph) == cudaSuccess);
  CHECK(cudaGraphDestroy(graph) == cudaSuccess);
  expect(group, problem, Status::clean);
}

#endif

}  // namespace
}  // namespace checkmat::test::group
