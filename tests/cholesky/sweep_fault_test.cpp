// What tells a fault in a solve from a hard matrix.

#include <tuple>

#include "cholesky/fixture/rehearsal.hpp"

namespace checkmat::test::cholesky {
namespace {

CHECKMAT_BACKEND_TEST("cholesky: a solution that a fault zeroed entirely is reported", "[cholesky]") {
  Rehearsal<TestType> rehearsal{{from_dense({{3}}), Precision::f64}};
  const Answer answer = rehearsal.strike(Call::solve, {.kind = FaultKind::zero, .site = Site::output});
  CHECK(judge(rehearsal.system, answer, *rehearsal.events) == Status::corrected);
}

CHECKMAT_BACKEND_TEST("cholesky: an ill-conditioned matrix is not blamed for faults in a solve",
                      "[cholesky][data]") {
  Rehearsal<TestType> rehearsal{{read_matrix(data_path("spd/494_bus.mtx.gz")), Precision::f32}};
  for (const Site site : {Site::vector, Site::compute, Site::output})
    rehearse(rehearsal, Call::solve, site, true, 5);
}

CHECKMAT_BACKEND_TEST("cholesky: sweeps that stay wrong are made by the host", "[cholesky]") {
  for (const Precision precision : precisions) {
    Rehearsal<TestType> rehearsal{{model_problem("poisson3d:8"), precision}};
    const Answer answer =
        rehearsal.strike(Call::solve, {.kind = FaultKind::nan, .persistent = true, .site = Site::compute});
    CHECK(judge(rehearsal.system, answer, *rehearsal.events) == Status::corrected);
    REQUIRE(rehearsal.events->size() == 1);
    CHECK((rehearsal.events->front().persistent && rehearsal.events->front().action == Action::recomputed));
    rehearsal.expect_recovery();
  }
}

/// A grid whose first rows are held by a penalty, which dwarfs all other rows in the matrix's norm.
Matrix penalised(double penalty) {
  Matrix a = model_problem("poisson2d:16");
  for (Index i = 0; i < 16; ++i) value_at(a, i, i) = penalty;
  return a;
}

CHECKMAT_BACKEND_TEST("cholesky: a few huge rows hide no fault in the others' unknowns", "[cholesky]") {
  for (const auto& [precision, penalty, load] :
       {std::tuple{Precision::f64, 0x1p66, 1.0}, std::tuple{Precision::f32, 0x1p100, 0x1p-56}}) {
    System system{penalised(penalty), precision};
    std::ranges::fill(system.b, load);
    Rehearsal<TestType> rehearsal{system};
    const std::vector<double>& right = rehearsal.healthy.solved.x;
    int corrected = 0;
    for (unsigned seed = 0; seed < 72; ++seed) {
      CAPTURE(penalty, seed);
      const Answer answer = rehearsal.strike(Call::solve, {.kind = fault_kinds[seed % 6],
                                                           .persistent = seed / 6 % 2 == 0,
                                                           .site = seed < 36 ? Site::output : Site::compute,
                                                           .seed = seed});
      REQUIRE(answer.solved.report.ok());
      const double slack = (precision == Precision::f64 ? 1e-9 : 0.05) * std::ranges::max(right);
      CHECK(std::ranges::equal(answer.solved.x, right,
                               [&](double x, double y) { return std::abs(x - y) <= slack; }));
      corrected += answer.solved.report.status == Status::corrected ? 1 : 0;
    }
    CHECK(corrected > 36);
  }
}

CHECKMAT_BACKEND_TEST("cholesky: the asymmetry that it accepts is no fault", "[cholesky]") {
  Matrix a = model_problem("poisson2d:16");
  for (const Entry& entry : entries_of(a)) {
    if (entry.row > entry.col) value_at(a, entry.row, entry.col) *= 1 + 1e-9;
  }
  for (const int retries : {0, 3}) {
    TestType context;
    context.set_max_retries(retries);
    const System system{a, Precision::f64};
    const auto solver = analyse(context, system);
    REQUIRE(solver->factor(a.values).ok());
    const Solved<double> solved = solver->solve(system.b);
    expect_solution(system, solved);
    CHECK((solved.report.iterations > 0 && solved.report.suspicions_cleared == 0));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: sweeps that overflow by right are no fault", "[cholesky]") {
  // Moler's matrix is L·Lᵀ with 1 on L's diagonal and −1 below it. Its inverse grows as 4ⁿ.
  constexpr Index n = 100;
  std::vector<Entry> entries;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) entries.push_back({i, j, i == j ? i + 1.0 : std::min(i, j) - 1.0});
  }
  const Matrix a = from_entries(n, entries);
  for (const int retries : {0, 3}) {
    TestType context;
    context.set_max_retries(retries);
    const auto solver = analyse(context, Precision::f32, a, natural_order);
    REQUIRE(solver->factor(a.values).ok());
    const SolveReport report = solver->solve(std::vector<double>(n, 1)).report;
    INFO(retries << ' ' << describe(report));
    CHECK((report.outcome == Outcome::breakdown && report.faults_detected == 0));
  }
}

}  // namespace
}  // namespace checkmat::test::cholesky
