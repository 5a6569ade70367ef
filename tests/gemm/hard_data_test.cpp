// Valid data that rounds as badly as it can, or that misleads the weights.

#include <cmath>
#include <numbers>

#include "gemm/fixture/judge.hpp"
#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

/// Sets each element to `value(row, col)`, rounded to a float.
void fill(Operand& x, auto&& value) {
  for (Size col = 0; col < x.cols; ++col) {
    for (Size row = 0; row < x.rows; ++row) x[{row, col}] = static_cast<float>(value(row, col));
  }
}

CHECKMAT_BACKEND_TEST("gemm: terms whose rounding errors all lean one way raise no alarm", "[gemm][slow]") {
  const TestType context;
  constexpr Size k = 4096;
  for (const GemmCheck check : forced_checks) {
    for (const Size period : {2, 3, 5}) {
      CAPTURE(period);
      Problem problem = make_problem({.method = {Precision::f32, check}, .m = 48, .n = 33, .k = k});
      // One large term, and then small ones that sum to nothing.
      fill(problem.a, [&](Size row, Size l) {
        const double turn = static_cast<double>(l % period) / static_cast<double>(period);
        return l == 0 ? 0.06 * k : std::cos(2 * std::numbers::pi * turn + 0.1 * static_cast<double>(row));
      });
      fill(problem.b, [](Size, Size col) { return 1 + 0.031 * static_cast<double>(col); });
      const Product product = run(context, problem);
      INFO(describe(problem.recipe, product));
      CHECK(product.report.status == Status::clean);
    }
  }
}

CHECKMAT_BACKEND_TEST("gemm: a huge alpha over tiny operands is clean", "[gemm]") {
  const TestType context;
  for (const GemmCheck check : forced_checks) {
    const Problem problem = make_problem(
        {.method = {Precision::f64, check}, .k = 30, .alpha = 7e306, .scale_a = 1e-150, .scale_b = 1e-150});
    Judge{problem}.expect(run(context, problem), Status::clean);
  }
}

CHECKMAT_BACKEND_TEST("gemm: a column that only looks small hides no fault in the others", "[gemm]") {
  const TestType context;
  // Row 0 of B is huge, but meets zeros in A. The columns that lack it get huge weights for ordinary
  // elements.
  Problem problem = make_problem({.method = {Precision::f32, GemmCheck::checksums}});
  for (Size row = 0; row < problem.a.rows; ++row) problem.a[{row, 0}] = 0;
  for (Size col = 0; col < problem.b.cols; ++col) problem.b[{0, col}] = col < 31 ? 0 : 0x1p40;
  const Judge judge{problem};
  judge.expect(run(context, problem), Status::clean);
  judge.expect(run(context, problem, sign_flip(problem, judge.largest({0, 40}, 10, 10))), Status::corrected);
}

}  // namespace
}  // namespace checkmat::test
