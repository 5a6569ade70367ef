// Fault-free products of a group. On Cuda it has two contexts of one GPU, and the CPU.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>
#include <thread>

#include "cholesky/fixture/watched_memory.hpp"
#include "group/fixture.hpp"

namespace checkmat::test::group {
namespace {

CHECKMAT_BACKEND_TEST("group: products of any shape, layout and precision are right", "[group]") {
  const Trio<TestType> trio;
  std::mt19937_64 random{1};
  for (int trial = 0; trial < 60; ++trial) {
    const Size panel = 9 + static_cast<Size>(random() % 24);
    INFO("trial " << trial << ", panel " << panel);
    DeviceGroup group = trio.group({.schedule = schedules.at(random() % 2), .panel = panel});
    expect(group, make_problem(draw_recipe(random, precisions<TestType>())), Status::clean);
  }
}

CHECKMAT_BACKEND_TEST("group: transfers may end as late as they like", "[group]") {
  const Trio<TestType> trio;
  std::mt19937_64 random{2};
  for (const GroupSchedule schedule : schedules) {
    DeviceGroup group{{.schedule = schedule, .panel = 14}};
    const auto port = Meddler::add(group, trio.first);
    Meddler::add(group, trio.second);
    for (int trial = 0; trial < 20; ++trial)
      expect(group, make_problem(draw_recipe(random, precisions<TestType>())), Status::clean);
    if (schedule == GroupSchedule::fixed) CHECK(port->busiest_steps > 0);  // a thief may leave it one panel
  }
}

CHECKMAT_BACKEND_TEST("group: with memory to spare, each block travels once", "[group]") {
  DeviceGroup group{{.panel = 16}};
  const auto port = Meddler::add(group, new_context<TestType>());
  expect(group, make_problem({.m = 64, .n = 48, .k = 32, .beta = 1}), Status::clean);
  CHECK(port->uploads == 4 * 2 + 2 * 3 + 4 * 3);
  CHECK(port->downloads == 4 * 3);
}

CHECKMAT_BACKEND_TEST("group: empty dimensions and zero factors follow BLAS", "[group]") {
  DeviceGroup group = Trio<TestType>{}.group({.panel = 16});
  for (const Recipe& recipe : {Recipe{.m = 0}, Recipe{.n = 0}, Recipe{.batches = 0}})
    CHECK(expect(group, make_problem(recipe), Status::clean).all_panels() == 0);
  for (const double beta : {0.0, 1.0, -2.0}) {
    expect(group, make_problem({.m = 40, .n = 20, .k = 0, .beta = beta}), Status::clean);
    Problem unread = make_problem({.m = 40, .n = 20, .alpha = 0, .beta = beta});
    std::ranges::fill(unread.a.cells, std::numeric_limits<double>::quiet_NaN());
    expect(group, unread, Status::clean);
  }
  std::vector<double> c(4, 3);
  CHECK(group.multiply(0.0, {nullptr, 2, 5}, {nullptr, 5, 2}, 2.0, HostMatrixView<double>{c.data(), 2, 2})
            .ok());
  CHECK(c == std::vector<double>(4, 6));
}

CHECKMAT_BACKEND_TEST("group: NaN in an input propagates, and retires nobody", "[group]") {
  DeviceGroup group = Trio<TestType>{}.group({.panel = 16});
  Problem problem = make_problem({.m = 48, .n = 20, .k = 40});
  problem.a[{17, 3}] = std::numeric_limits<double>::quiet_NaN();
  const Multiplied product = expect(group, problem, Status::unchecked);
  CHECK(product.report.faults_detected == 0);
  CHECK(std::ranges::count_if(product.c, [](double x) { return std::isnan(x); }) == 20);
  CHECK(std::ranges::none_of(product.report.members, &GroupMemberReport::retired));
}

CHECKMAT_BACKEND_TEST("group: a member that does not check makes the product unchecked", "[group]") {
  Trio<TestType> trio;
  trio.second.set_checking(false);
  DeviceGroup group = trio.group({.panel = 16});
  expect(group, make_problem({.m = 48, .n = 32, .beta = 1}), Status::unchecked);
}

CHECKMAT_BACKEND_TEST("group: a fixed plan follows the shares, and repeats bit for bit", "[group]") {
  const Trio<TestType> trio;
  const Problem problem = make_problem({.m = 96, .n = 128, .k = 70, .beta = 0.5});
  std::vector<double> first;
  for (int round = 0; round < 3; ++round) {
    DeviceGroup group{{.panel = 32}};
    group.add(trio.first, {.share = 3});
    group.add(trio.second, {.share = 2});
    group.add(trio.cpu, {.share = 1});
    if (round == 0) first = expect(group, problem, Status::clean).c;
    const Multiplied product = multiply(group, problem);
    CHECK(product.panels() == std::vector<Size>{6, 4, 2});
    CHECK(same_bits(product.c, first));
  }
}

CHECKMAT_BACKEND_TEST("group: a member with no share steals from one that is held up", "[group]") {
  const Trio<TestType> trio;
  DeviceGroup group{{.schedule = GroupSchedule::stealing, .panel = 16}};
  // The thief comes first, so this also holds if one thread drives both.
  group.add(trio.cpu, {.share = 1e-6});
  Meddler::add(group, trio.first)->before_upload = [](Size number, std::span<std::byte>) {
    if (number == 0) std::this_thread::sleep_for(std::chrono::milliseconds{200});
  };
  const Multiplied product = expect(group, make_problem({.m = 64, .n = 64, .k = 16}), Status::clean);
  CHECK(product.all_panels() == 16);
  CHECK(product.panels()[0] > 0);
}

/// Small integers, so that every order of summation is exact and C·x = A·(B·x) + 2·C_old·x can be the judge.
bool multiplies_exactly(DeviceGroup& group, Size m, Size n, Size k, const GemmOptions& options = {}) {
  std::mt19937 random{3};
  const auto drawn = [&](Size count) {
    std::vector<double> elements(static_cast<std::size_t>(count));
    for (double& element : elements) element = static_cast<double>(1 + random() % 7) - 4;
    return elements;
  };
  const auto apply = [](const std::vector<double>& matrix, const std::vector<double>& x) {
    std::vector<double> y(matrix.size() / x.size());
    for (std::size_t i = 0; i < matrix.size(); ++i) y[i % y.size()] += matrix[i] * x[i / y.size()];
    return y;
  };
  const std::vector<double> a = drawn(m * k);
  const std::vector<double> b = drawn(k * n);
  std::vector<double> c = drawn(m * n);
  std::vector<double> x(static_cast<std::size_t>(n));
  for (double& weight : x) weight = static_cast<double>(1 + random() % 1000);
  std::vector<double> expected = apply(a, apply(b, x));
  std::ranges::transform(expected, apply(c, x), expected.begin(),
                         [](double y, double old) { return y + 2 * old; });
  const GroupReport report = group.multiply(1.0, {a.data(), m, k}, {b.data(), k, n}, 2.0,
                                            HostMatrixView<double>{c.data(), m, n}, options);
  return report.status == Status::clean && apply(c, x) == expected;
}

CHECKMAT_BACKEND_TEST("group: operands larger than a member's memory stay within its budget", "[group]") {
  cholesky::WatchedMemory<TestType> memory;
  const TestType context = memory.context();
  const Gemm opens_the_vendor{context};
  const std::size_t contexts_own = memory.bytes;
  DeviceGroup group;
  group.add(context, {.share = 1, .max_workspace_bytes = least_memory});
  group.add(Cpu{}, {.share = 1});
  for (const auto& [m, n, k] : {std::array<Size, 3>{520, 530, 150}, {9, 7, 40000}, {30000, 9, 10}}) {
    for (const GemmCheck check : forced_checks) {
      INFO(m << " x " << n << " x " << k);
      CHECK(multiplies_exactly(group, m, n, k, {.check = check}));
      CHECK(memory.bytes > contexts_own);
      CHECK(memory.bytes - contexts_own <= least_memory);
    }
  }
}

CHECKMAT_BACKEND_TEST("group: large blocks are packed by several threads", "[group]") {
  const Trio<TestType> trio;
  const Size scale = std::same_as<TestType, Cpu> ? 1 : 4;
  for (const GroupSchedule schedule : schedules) {
    DeviceGroup group = trio.group({.schedule = schedule});
    CHECK(multiplies_exactly(group, 601 * scale, 515 * scale, 263 * scale));
  }
}

}  // namespace
}  // namespace checkmat::test::group
