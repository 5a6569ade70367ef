// Solves under faults, judged by a long double residual alone.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "solvers/struck_solves.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

template <class Context, class T>
void check_every_kind_and_site(const char* problem, int trials) {
  Context context;
  const auto a = convert<T>(model_problem(problem));
  const auto b = row_sums(a);
  const PcgOptions options{.check_interval = 20};
  const Size iterations = solve(context, a, b, options).report.iterations;
  SparseOperator op{context, a.view()};

  std::uint64_t seed = 0;
  for (const Site site : pcg_sites) {
    Size detected = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const FaultOptions plan = plan_of_trial(trial, site, iterations, ++seed);
      CAPTURE(problem, to_string(site));
      Pcg pcg{op, Jacobi{op}, options};
      inject(context, plan);
      const auto solved = solve_with(context, pcg, b);
      context.set_injector(nullptr);
      require_survived(solved, plan, options, a, b);
      detected += solved.report.status == Status::clean ? 0 : 1;
      REQUIRE(op.scrub().ok());
    }
    CAPTURE(to_string(site));
    CHECK(detected >= (site == Site::checksum ? 1 : trials / 2));
  }
}

CHECKMAT_BACKEND_TEST("pcg faults: no kind at any site is silently wrong, or costs much",
                      "[pcg][faults][property][slow]") {
  check_every_kind_and_site<TestType, double>("poisson2d:24", 72);
  check_every_kind_and_site<TestType, float>("poisson2d:24", 36);
  check_every_kind_and_site<TestType, double>("poisson3d:20", 18);
}

CHECKMAT_BACKEND_TEST("pcg faults: the lowest bit of stored data is found, and the repair is exact",
                      "[pcg][faults]") {
  TestType context;
  const auto events = record_events(context);
  const auto a = model_problem("poisson2d:40");
  const auto b = row_sums(a);
  const PcgOptions options{.record_history = true};
  const auto right = solve(context, a, b, options);
  for (const Site site :
       {Site::matrix_value, Site::matrix_index, Site::vector, Site::preconditioner, Site::snapshot}) {
    CAPTURE(to_string(site));
    events->clear();
    const auto injector = inject(context, {.site = site, .window = right.report.iterations, .bit = 0});
    const auto [report, x] = solve(context, a, b, options);
    CHECK(injector->faults_injected() == 1);
    CHECK(report.status == Status::corrected);
    CHECK((x == right.x));
    CHECK(report.history == right.report.history);
    REQUIRE(std::ssize(*events) == report.faults_detected);
    CHECK(events->front().site == site);
    CHECK(events->front().operation == "pcg");
    CHECK(events->back().action == Action::rolled_back);
    CHECK_FALSE(events->back().persistent);
  }
}

CHECKMAT_BACKEND_TEST("pcg faults: a residual of zero that turns tiny is a fault, not a breakdown",
                      "[pcg][faults]") {
  TestType context;
  for (Size scalar = 0; scalar < 7; ++scalar) {
    inject(context, {.site = Site::scalar, .element = scalar, .bit = 3});
    CHECK(solve(context, from_dense({{2, 1}, {1, 3}}), {0, 0}).report.ok());
  }
}

CHECKMAT_BACKEND_TEST("pcg faults: many in one check interval are survived", "[pcg][faults][property]") {
  TestType context;
  const auto a = model_problem("poisson2d:40");
  const auto b = row_sums(a);
  const auto right = solve(context, a, b);
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    const auto injector = inject(context, {.count = 6, .site = Site::vector, .window = 50, .seed = seed});
    const auto [report, x] = solve(context, a, b);
    CHECK(injector->faults_injected() == 6);
    CHECK(report.status == Status::corrected);
    CHECK((x == right.x));
  }
}

CHECKMAT_BACKEND_TEST("pcg faults: a stuck word fails after bounded retries, and the solver stays usable",
                      "[pcg][faults]") {
  TestType context;
  const auto events = record_events(context);
  const auto a = model_problem("poisson2d:40");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  Pcg pcg{op, Jacobi{op}};
  inject(context, {.kind = FaultKind::nan, .persistent = true, .site = Site::vector, .window = 80});
  const SolveReport report = solve_with(context, pcg, b).report;
  CHECK(report.status == Status::failed);
  CHECK(std::isnan(report.residual_norm));
  CHECK(events->size() <= 6);
  CHECK((events->back().persistent && events->back().action == Action::gave_up));

  context.set_injector(nullptr);
  CHECK(solve_with(context, pcg, b).report.status == Status::clean);
}

CHECKMAT_BACKEND_TEST("pcg faults: writes from outside the injector are found too", "[pcg][faults]") {
  TestType context;
  const auto a = model_problem("poisson2d:40");
  ResidentCsr<TestType, double> resident{context, a};
  const SparseOperator op{context, resident.view(), {.borrow = true}};
  auto b = upload(context, row_sums(a));
  auto x = allocate<double>(context, a.rows);
  const auto solve_and_spoil = [&](auto& victim) {
    bool spoiled = false;
    const auto spoil = [&](const PcgProgress& progress) {
      if (progress.iteration == 50 && !std::exchange(spoiled, true)) {
        auto elements = download(context, victim);
        elements[321] = std::nextafter(elements[321], 9.0);
        copy(context, elements, victim);
      }
      return true;
    };
    copy(context, filled(a.rows, 0.0), x);
    return Pcg{op, Jacobi{op}, {.on_progress = spoil}}.solve(b, x);
  };

  const SolveReport repaired = solve_and_spoil(x);
  CHECK((repaired.ok() && repaired.status == Status::corrected));
  const SolveReport changed_b = solve_and_spoil(b);
  CHECK(changed_b.status == Status::failed);
  CHECK_THAT(changed_b.message, ContainsSubstring("right-hand side changed"));
  const SolveReport changed_a = solve_and_spoil(resident.values);
  CHECK(changed_a.status == Status::failed);
  CHECK_THAT(changed_a.message, ContainsSubstring("without update_values()"));

  // An edit that would end the solve before its first iteration.
  auto negated = a.values;
  negated[0] = -negated[0];
  copy(context, negated, resident.values);
  CHECK(solve_and_spoil(x).status == Status::failed);
}

}  // namespace
}  // namespace checkmat::test
