// The options of PCG, its refusals, and its life beside the operator.

#include <cmath>
#include <cstddef>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

CHECKMAT_BACKEND_TEST("pcg options: the limit, atol, the history and the callback", "[pcg]") {
  const TestType context;
  const auto a = model_problem("poisson2d:50");
  const auto b = row_sums(a);

  const auto limited = solve(context, a, b, {.max_iterations = 7});
  CHECK(limited.report.outcome == Outcome::max_iterations);
  CHECK(limited.report.iterations == 7);
  CHECK(limited.report.relative_residual == Catch::Approx(relative_residual(a, limited.x, b)));
  CHECK(solve(context, a, b, {.max_iterations = 0}).report.relative_residual == 1);

  std::vector<PcgProgress> seen;
  const auto watch = [&](const PcgProgress& progress) {
    seen.push_back(progress);
    return true;
  };
  const auto full =
      solve(context, a, b,
            {.rtol = 0, .atol = 1e-4, .check_interval = 20, .record_history = true, .on_progress = watch})
          .report;
  CHECK((full.ok() && full.residual_norm <= 1e-4));
  REQUIRE(std::ssize(full.history) == full.iterations + 1);
  CHECK(full.history[7] == Catch::Approx(limited.report.residual_norm));
  CHECK(full.history[full.history.size() - 2] > 1e-4);
  REQUIRE(std::ssize(seen) == (full.iterations + 19) / 20);
  CHECK(seen[2].iteration == 40);
  CHECK(seen[2].residual_norm == Catch::Approx(full.history[40]));

  const auto stopped =
      solve(context, a, b,
            {.on_progress = [](const PcgProgress& progress) { return progress.iteration == 0; }})
          .report;
  CHECK((stopped.outcome == Outcome::max_iterations && stopped.iterations == 50));
  CHECK_THAT(stopped.message, ContainsSubstring("callback"));
}

CHECKMAT_BACKEND_TEST("pcg options: checking off gives the same bits, and no preconditioner the same answer",
                      "[pcg]") {
  TestType context;
  const auto a = model_problem("poisson3d:24");
  const auto b = row_sums(a);
  const auto checked = solve(context, a, b);

  const SparseOperator op{context, a.view()};
  Pcg plain{op, NoPreconditioner{}};
  const auto solved = solve_with(context, plain, b);
  CHECK(solved.report.status == Status::clean);
  CHECK(relative_residual(a, solved.x, b) <= 1e-8);

  context.set_checking(false);
  const auto unchecked = solve(context, a, b);
  CHECK((unchecked.report.ok() && unchecked.report.status == Status::unchecked));
  CHECK((unchecked.x == checked.x));
}

CHECKMAT_BACKEND_TEST("pcg options: misuse is refused by name", "[pcg]") {
  const TestType context;
  const auto a = from_dense({{2, 1}, {1, 3}});
  const std::vector<double> b{1, 1};
  CHECK_THROWS_WITH(solve(context, a, b, {.rtol = -1}), ContainsSubstring("rtol"));
  CHECK_THROWS_WITH(solve(context, a, b, {.atol = std::nan("")}), ContainsSubstring("atol"));
  CHECK_THROWS_WITH(solve(context, a, b, {.max_iterations = -1}), ContainsSubstring("max_iterations"));
  CHECK_THROWS_WITH(solve(context, a, b, {.check_interval = 0}), ContainsSubstring("check_interval"));
  CHECK_THROWS_WITH(solve(context, a, {1, 1, 1}), ContainsSubstring("b: has 3 elements"));
  CHECK_THROWS_WITH(solve(context, from_dense({{2, 0}, {1, 3}}), b),
                    ContainsSubstring("entry (0, 1) is 0 and entry (1, 0) is 1"));
  CHECK_THROWS_WITH(solve(context, from_dense({{2, 1}, {0, 0}}), b), ContainsSubstring("both triangles"));
  CHECK_THROWS_WITH(solve(context, from_dense({{2, 1.001}, {1, 3}}), b), ContainsSubstring("is 1.001"));
  CHECK(solve(context, from_dense({{2, 1 + 1e-13}, {1, 3}}), b).report.ok());

  const SparseOperator op{context, a.view()};
  const SparseOperator other{TestType{}, a.view()};
  auto x = upload(context, std::vector{1.0, 0.0});
  CHECK_THROWS_WITH((Pcg{op, Jacobi{other}}), ContainsSubstring("another context"));
  CHECK_THROWS_WITH((Jacobi{op, x}), ContainsSubstring("diagonal: entry 1"));
  CHECK_THROWS_WITH((Pcg{op, Jacobi{op}}.solve(x, x)), ContainsSubstring("x: overlaps b"));
}

CHECKMAT_BACKEND_TEST("pcg options: a solver follows update_values", "[pcg]") {
  const TestType context;
  const auto a = from_dense({{2, 1}, {1, 3}});
  SparseOperator op{context, a.view()};
  Pcg pcg{op, Jacobi{op}};

  auto updated = a;
  updated.values = {4, 0, 0, 1e6};
  op.update_values(updated.view());
  const auto solved = solve_with(context, pcg, std::vector{4.0, 2e6});
  CHECK(solved.report.iterations == 1);
  CHECK(solved.x[1] == Catch::Approx(2));

  pcg.set_options({.max_iterations = 0, .record_history = true});
  CHECK_THROWS_AS(pcg.set_options({.rtol = -1}), InvalidArgument);
  CHECK(solve_with(context, pcg, std::vector{3.0, 4.0}).report.history == std::vector{5.0});

  updated.values[1] = 1;
  op.update_values(updated.view());
  CHECK_THROWS_WITH(solve_with(context, pcg, std::vector{1.0, 1.0}), ContainsSubstring("not symmetric"));
}

CHECKMAT_BACKEND_TEST("pcg options: the workspace stays under 14 vectors", "[pcg]") {
  for (const char* name : {"poisson2d:200", "box27x3:20"}) {
    const auto a = model_problem(name);
    const SparseOperator op{TestType{}, a.view()};
    const Pcg pcg{op, Jacobi{op}};
    CHECK(op.workspace_bytes() + pcg.workspace_bytes() <=
          14 * sizeof(double) * static_cast<std::size_t>(a.rows));
  }
}

}  // namespace
}  // namespace checkmat::test
