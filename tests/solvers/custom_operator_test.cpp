// PCG over the caller's own code.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "solvers/preconditioned.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using Meddle = std::function<void(std::vector<double>& y, int call)>;

/// A·x on the host, with nothing of the library in it. `meddle` is shown each result.
template <class Context>
CustomOperator<Context, double> host_operator(const Context& context, const CsrMatrix<double>& a,
                                              const Meddle& meddle = {},
                                              const CustomOperatorOptions& options = {}) {
  return {context, a.rows,
          [=, calls = 0](auto x, auto y) mutable {
            std::vector<double> product;
            for (const ExactRow& row : exact_product(a, download(context, x)))
              product.push_back(static_cast<double>(row.value));
            if (meddle) meddle(product, calls++);
            copy(context, product, y);
          },
          options};
}

CHECKMAT_BACKEND_TEST("custom operator: it solves as the matrix does, with any preconditioner",
                      "[pcg][custom]") {
  const TestType context;
  const auto a = model_problem("poisson2d:30");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  const auto custom = host_operator(context, a);
  const Size plain = require_solved(solver_of(op, NoPreconditioner{}), a, b);
  CHECK(std::abs(require_solved(solver_of(custom, NoPreconditioner{}), a, b) - plain) <= 1);
  CHECK(solver_of(custom, NoPreconditioner{})(b).report.suspicions_cleared == 0);
  const auto diagonal = upload(context, filled(a.rows, 4.0));
  CHECK(std::abs(require_solved(solver_of(custom, Jacobi{custom, diagonal}), a, b) - plain) <= 1);
  CHECK(require_solved(solver_of(custom, Amg{op, {.coarsest_rows = 40}}), a, b) <= 16);
}

CHECKMAT_BACKEND_TEST("custom operator: a preconditioner may be an inner solve, which is not linear",
                      "[pcg][custom]") {
  const TestType context;
  const auto a = model_problem("poisson2d:30");
  const SparseOperator op{context, a.view()};
  const CustomOperator<TestType, double> inner{
      context, a.rows, [&, pcg = Pcg{op, Jacobi{op}, {.rtol = 1e-2}}](auto r, auto z) mutable {
        copy(context, filled(a.rows, 0.0), z);
        REQUIRE(pcg.solve(r, z).ok());
      }};
  CHECK(require_solved(solver_of(op, inner), a, row_sums(a)) <= 8);
}

CHECKMAT_BACKEND_TEST("custom operator: results may vary by rounding", "[pcg][custom]") {
  Random random{1};
  const auto a = model_problem("poisson2d:30");
  const auto noisy = host_operator(TestType{}, a, [&](std::vector<double>& y, int) {
    for (double& element : y) element *= 1 + 1e-15 * static_cast<double>(random() % 5);
  });
  require_solved(solver_of(noisy, NoPreconditioner{}), a, row_sums(a));

  const TestType context;
  const SparseOperator op{context, a.view()};
  const Meddle in_fp32 = [&](std::vector<double>& y, int) {
    for (double& element : y) element *= 1 + 6e-8 * static_cast<double>(random() % 3);
  };
  const auto weights = with_diagonal_times(a, 3);
  CHECK(solver_of(op, host_operator(context, weights, in_fp32))(row_sums(a)).report.status == Status::failed);
  const auto allowed = solver_of(op, host_operator(context, weights, in_fp32, {.repeatability = 1e-3}));
  require_solved(allowed, a, row_sums(a));
  CHECK(allowed(row_sums(a)).report.suspicions_cleared == 0);
}

CHECKMAT_BACKEND_TEST("custom operator: a wrong result in any call is found and repaired",
                      "[pcg][custom][faults][property]") {
  Random random{1};
  const TestType context;
  const auto a = model_problem("poisson2d:12");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  const auto weights = with_diagonal_times(a, 3);
  for (const bool preconditions : {false, true}) {
    int victim = -1;
    int calls = 0;
    const auto custom = host_operator(context, preconditions ? weights : a, [&](std::vector<double>& y, int) {
      if (calls++ != victim) return;
      const double size = std::max(std::ranges::max(y), -std::ranges::min(y));
      const std::array errors{1e-5 * size + 1e-300, 1e200, std::nan("")};
      y[random() % y.size()] += errors[static_cast<std::size_t>(victim % 3)];
    });
    const PcgOptions options{.check_interval = 10};
    const auto solver =
        preconditions ? solver_of(op, custom, options) : solver_of(custom, NoPreconditioner{}, options);
    const auto right = solver(b);
    REQUIRE(right.report.ok());
    for (const int all = calls; ++victim < all;) {
      CAPTURE(preconditions, victim);
      calls = 0;
      const auto [report, x] = solver(b);
      REQUIRE(report.status == Status::corrected);
      REQUIRE((x == right.x));
    }
  }
}

CHECKMAT_BACKEND_TEST("custom operator: injected faults are never silently wrong",
                      "[pcg][custom][faults][property]") {
  TestType context;
  const auto a = model_problem("poisson2d:12");
  const auto b = row_sums(a);
  const auto solver = solver_of(host_operator(context, a), host_operator(context, with_diagonal_times(a, 3)),
                                {.check_interval = 10});
  const Size iterations = require_solved(solver, a, b);
  int detected = 0;
  for (std::uint64_t seed = 0; seed < 360; ++seed) {
    const FaultOptions plan{
        .kind = fault_kinds[seed % 6], .persistent = seed / 6 % 3 == 2, .window = iterations, .seed = seed};
    inject(context, plan);
    const auto [report, x] = solver(b);
    CAPTURE(seed, report.message);
    REQUIRE((report.ok() || (plan.persistent && report.status == Status::failed)));
    if (report.ok()) REQUIRE(relative_residual(a, x, b) <= 1e-8);
    detected += report.status == Status::clean ? 0 : 1;
  }
  CHECK(detected >= 240);
}

CHECKMAT_BACKEND_TEST("custom operator: one that turns wrong for good fails; one that always was is believed",
                      "[pcg][custom][faults]") {
  const auto a = model_problem("poisson2d:12");
  const auto b = row_sums(a);
  const auto doubled_from = [&](int first) {
    const auto custom = host_operator(TestType{}, a, [first](std::vector<double>& y, int call) {
      for (double& element : y) element *= call >= first ? 2 : 1;
    });
    return solver_of(custom, NoPreconditioner{})(b);
  };
  CHECK(doubled_from(10).report.status == Status::failed);
  const auto believed = doubled_from(0);
  CHECK(believed.report.status == Status::clean);
  CHECK(believed.x[0] == Catch::Approx(0.5));
}

TEST_CASE("custom operator: its exception passes through, and the solver stays usable", "[pcg][custom]") {
  const auto a = model_problem("poisson2d:12");
  const auto custom = host_operator(Cpu{}, a, [](std::vector<double>&, int call) {
    if (call == 7) throw std::runtime_error{"the mesh is gone"};
  });
  const auto solver = solver_of(custom, NoPreconditioner{});
  CHECK_THROWS_WITH(solver(row_sums(a)), ContainsSubstring("the mesh is gone"));
  require_solved(solver, a, row_sums(a));
  CHECK_THROWS_WITH(host_operator(Cpu{}, CsrMatrix<double>{-1, -1, {}, {}, {}}),
                    ContainsSubstring("negative"));
}

}  // namespace
}  // namespace checkmat::test
