// Preconditioned solves under faults, judged by a long double residual alone.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "solvers/preconditioned.hpp"
#include "solvers/struck_solves.hpp"

namespace checkmat::test {
namespace {

template <class Context, class T>
void check_struck_solves(const char* name, int trials) {
  Context context;
  const auto a = convert<T>(model_problem("poisson2d:24"));
  const auto b = row_sums(a);
  const PcgOptions options{.check_interval = 8};
  SparseOperator op{context, a.view()};
  auto solver = named_solver(name, op, a, options);
  const Size iterations = require_solved(solver, a, b);

  std::uint64_t seed = 0;
  for (const Site site : pcg_sites) {
    Size detected = 0;
    for (int trial = 0; trial < trials; ++trial) {
      const FaultOptions plan = plan_of_trial(trial, site, iterations, ++seed);
      CAPTURE(name, to_string(site));
      inject(context, plan);
      const auto solved = solver(b);
      context.set_injector(nullptr);
      require_survived(solved, plan, options, a, b);
      detected += solved.report.status == Status::clean ? 0 : 1;
      REQUIRE(op.scrub().ok());
      if (plan.persistent || site == Site::preconditioner) solver = named_solver(name, op, a, options);
    }
    CAPTURE(name, to_string(site));
    CHECK(detected >= (site == Site::checksum ? 0 : trials / 3));
  }
}

CHECKMAT_BACKEND_TEST("preconditioner faults: no kind at any site is silently wrong, or costs much",
                      "[pcg][precond][faults][property]") {
  for (const char* name : staged_preconditioners) {
    check_struck_solves<TestType, double>(name, 18);
    check_struck_solves<TestType, float>(name, 12);
  }
}

CHECKMAT_BACKEND_TEST("preconditioner faults: a repaired solve has the bits of a clean one",
                      "[pcg][precond][faults][property][slow]") {
  TestType context;
  const auto events = record_events(context);
  const auto a = model_problem("poisson2d:40");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  for (const std::string name : staged_preconditioners) {
    const auto solver = named_solver(name, op, a);
    const auto right = solver(b);
    for (const Site site : {Site::preconditioner, Site::output, Site::compute}) {
      int corrected = 0;
      for (std::uint64_t seed = 1; seed <= 12; ++seed) {
        CAPTURE(name, to_string(site), seed);
        events->clear();
        inject(context,
               {.kind = FaultKind::nan, .site = site, .window = right.report.iterations - 1, .seed = seed});
        const auto [report, x] = solver(b);
        context.set_injector(nullptr);
        REQUIRE(report.ok());
        REQUIRE((x == right.x));
        REQUIRE(std::ssize(*events) == report.faults_detected);
        corrected += report.status == Status::corrected ? 1 : 0;
      }
      CAPTURE(name, to_string(site));
      CHECK(corrected >= (site == Site::preconditioner ? 9 : 12));
    }
  }
}

CHECKMAT_BACKEND_TEST("preconditioner faults: damage beyond parity fails one solve, and not the next",
                      "[pcg][precond][faults]") {
  TestType context;
  const auto a = model_problem("poisson2d:40");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  for (const auto& solver :
       {solver_of(op, Jacobi{op}), solver_of(op, BlockJacobi{op}), solver_of(op, Chebyshev{op}),
        solver_of(op, Amg{op, {.coarsest_rows = 40, .keep_coarse_levels = true}})}) {
    inject(context, {.count = 300, .site = Site::preconditioner});
    CHECK(solver(b).report.status == Status::failed);
    context.set_injector(nullptr);
    CHECK(solver(b).report.ok());
    require_solved(solver, a, b);
  }
}

CHECKMAT_BACKEND_TEST("amg faults: a borrowed matrix that has changed is not set up", "[pcg][amg][faults]") {
  const TestType context;
  const auto a = model_problem("poisson2d:40");
  ResidentCsr<TestType, double> resident{context, a};
  SparseOperator op{context, resident.view(), {.borrow = true}};
  const auto other = with_diagonal_times(a, 2);
  copy(context, other.values, resident.values);
  const auto solver = solver_of(op, Amg{op});
  CHECK(solver(row_sums(a)).report.status == Status::failed);
  op.update_values(resident.view());
  require_solved(solver, other, row_sums(a));
}

}  // namespace
}  // namespace checkmat::test
