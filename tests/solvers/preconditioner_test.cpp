// Fault-free solves with each preconditioner.

#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "solvers/preconditioned.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// D·A·D, for a lognormal D.
CsrMatrix<double> rescaled(CsrMatrix<double> a, Random& random, double spread = 1) {
  const auto exponents = normal_vector(a.rows, random, spread);
  for (std::size_t i = 0; i < exponents.size(); ++i) {
    for (auto k = static_cast<std::size_t>(a.offsets[i]); k < static_cast<std::size_t>(a.offsets[i + 1]); ++k)
      a.values[k] *= std::exp(exponents[i] + exponents[static_cast<std::size_t>(a.columns[k])]);
  }
  return a;
}

CHECKMAT_BACKEND_TEST("preconditioners: each takes fewer iterations than Jacobi, in each format",
                      "[pcg][precond][property]") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    Random random{seed};
    const std::array problems{"poisson2d:37", "box27:11", "shuffled3d:14"};
    const auto a = rescaled(model_problem(problems[seed % 3]), random);
    const auto b = normal_vector(a.rows, random);
    const SparseOptions options =
        seed < 3 ? SparseOptions{.format = formats[seed % 2]} : SparseOptions{.ell_width = 3};
    const SparseOperator op{TestType{}, a.view(), options};
    const Size jacobi = require_solved(solver_of(op, Jacobi{op}), a, b);
    for (const std::string name : staged_preconditioners) {
      CAPTURE(seed, name);
      const auto solver = named_solver(name, op, a, {.check_interval = static_cast<int>(1 + random() % 9)});
      CHECK(require_solved(solver, a, b) <= (name == "block-jacobi" ? jacobi * 6 / 5 : jacobi * 2 / 3));
      CHECK((solver(b).x == solver(b).x));
    }
  }
}

CHECKMAT_BACKEND_TEST("preconditioners: FP32, the ends of the range, and tiny systems", "[pcg][precond]") {
  const auto check = []<class T>(const char* name, CsrMatrix<T> a, T matrix_scale, T x_scale) {
    CAPTURE(name, a.rows, matrix_scale, x_scale);
    for (T& value : a.values) value *= matrix_scale;
    auto b = row_sums(a);
    for (T& value : b) value *= x_scale;
    const SparseOperator op{TestType{}, a.view()};
    const auto solver = named_solver(name, op, a);
    if (a.rows == 0) CHECK(solver(b).report.ok());
    if (a.rows > 0) require_solved(solver, a, b);
  };
  const auto a = model_problem("poisson2d:20");
  for (const std::string name : staged_preconditioners) {
    for (const double scale : {1e150, 1e-150}) {
      check(name.c_str(), a, 1.0, scale);
      if (name != "factor") check(name.c_str(), a, scale, 1.0);
    }
    for (const float scale : {1.0F, 1e15F, 1e-15F}) check(name.c_str(), convert<float>(a), scale, 1.0F);
    for (const auto& tiny : {CsrMatrix<double>{}, from_dense({{4}}), from_dense({{2, 1}, {1, 3}})})
      check(name.c_str(), tiny, 1.0, 1.0);
  }
}

CHECKMAT_BACKEND_TEST("preconditioners: the SPD collection converges wherever Jacobi does",
                      "[pcg][precond][data][slow]") {
  for (const auto& line : expected_table("spd")) {
    const auto a = read_matrix(data_path("spd/" + line[0] + ".mtx.gz"));
    const auto b = row_sums(a);
    const SparseOperator op{TestType{}, a.view()};
    CAPTURE(line[0]);
    std::vector<AnySolver<double>> solvers{solver_of(op, Amg{op})};
    if (std::same_as<typename TestType::Space, Device> ||
        std::stod(line[6]) * static_cast<double>(op.entries()) < 2e7) {
      solvers.insert(solvers.end(), {named_solver("amg", op, a), solver_of(op, Chebyshev{op}),
                                     solver_of(op, BlockJacobi{op})});
    }
    for (const auto& solver : solvers) {
      if (line[0] != "nos7") require_solved(solver, a, b);
      if (line[0] == "nos7") CHECK(solver(b).report.status == Status::clean);  // rounding leaves it near 1e-8
    }
  }
}

CHECKMAT_BACKEND_TEST("preconditioners: each follows update_values()", "[pcg][precond]") {
  Random random{1};
  const auto a = model_problem("poisson2d:30");
  const auto other = rescaled(a, random);
  const auto b = row_sums(other);
  for (const std::string name : {"block-jacobi", "chebyshev", "amg"}) {
    CAPTURE(name);
    SparseOperator op{TestType{}, a.view()};
    const auto solver = named_solver(name, op, a);
    op.update_values(with_diagonal_times(a, -1).view());
    CHECK(solver(b).report.outcome == Outcome::not_positive_definite);
    CHECK_THAT(solver(b).report.message, ContainsSubstring("diagonal of row 0"));
    op.update_values(with_diagonal_times(a, std::numeric_limits<double>::quiet_NaN()).view());
    const SolveReport report = solver(b).report;
    CHECK((report.outcome == Outcome::breakdown && report.status == Status::unchecked &&
           report.faults_detected == 0));
    op.update_values(other.view());
    CHECK((solver(b).x == named_solver(name, op, other)(b).x));
    require_solved(solver, other, b);
  }
}

CHECKMAT_BACKEND_TEST("preconditioners: an indefinite matrix blames no hardware", "[pcg][precond]") {
  Random random{1};
  const auto a = with_diagonal_times(model_problem("poisson2d:30"), 0.8);
  const SparseOperator op{TestType{}, a.view()};
  for (const std::string name : {"block-jacobi", "chebyshev", "amg"}) {
    CAPTURE(name);
    const SolveReport report = named_solver(name, op, a)(normal_vector(a.rows, random)).report;
    CHECK(report.status == Status::clean);
    CHECK((report.outcome == Outcome::not_positive_definite || report.outcome == Outcome::breakdown));
  }
}

CHECKMAT_BACKEND_TEST("preconditioners: rows of wildly different sizes blame no hardware",
                      "[pcg][precond][property]") {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CAPTURE(seed);
    Random random{seed};
    const auto a = rescaled(model_problem("circuit:600"), random, 15);
    const auto b = normal_vector(a.rows, random);
    const SparseOperator op{TestType{}, a.view()};
    const PcgOptions options{.max_iterations = 500};
    for (const auto& solver : {solver_of(op, Jacobi{op}, options), named_solver("amg", op, a, options)})
      CHECK(solver(b).report.status == Status::clean);
  }
}

CHECKMAT_BACKEND_TEST("preconditioners: without checking the iterates are the same", "[pcg][precond]") {
  TestType context;
  const auto a = model_problem("poisson2d:30");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  for (const char* name : staged_preconditioners) {
    CAPTURE(name);
    const auto checked = named_solver(name, op, a)(b);
    context.set_checking(false);
    const auto unchecked = named_solver(name, op, a)(b);
    context.set_checking(true);
    CHECK(unchecked.report.status == Status::unchecked);
    CHECK(unchecked.report.iterations == checked.report.iterations);
    CHECK(relative_residual(a, unchecked.x, b) <= 1e-8);
  }
}

CHECKMAT_BACKEND_TEST("block-Jacobi: a block-diagonal matrix takes one iteration",
                      "[pcg][precond][property]") {
  Random random{1};
  for (const std::size_t block : {1U, 3U, 7U, 32U}) {
    CAPTURE(block);
    std::vector rows(100, std::vector<double>(100));
    for (std::size_t i = 0; i < rows.size(); ++i) {
      for (std::size_t j = i / block * block; j < i; ++j)
        rows[i][j] = rows[j][i] = normal_vector(1, random)[0];
      rows[i][i] = 20;
    }
    const auto a = rescaled(from_dense(rows), random);
    const SparseOperator op{TestType{}, a.view()};
    CHECK(require_solved(solver_of(op, BlockJacobi{op, {static_cast<int>(block)}}), a, row_sums(a)) == 1);
  }
  const auto singular = from_dense({{1, -1}, {-1, 1}});
  const SparseOperator op{TestType{}, singular.view()};
  require_solved(solver_of(op, BlockJacobi{op}), singular, {1, -1});
}

CHECKMAT_BACKEND_TEST("Chebyshev: the iterations fall as the degree rises", "[pcg][precond]") {
  const auto a = model_problem("poisson2d:48");
  const SparseOperator op{TestType{}, a.view()};
  Size before = 1000;
  for (const int degree : {1, 2, 5, 16, 60}) {
    const Size iterations = require_solved(solver_of(op, Chebyshev{op, {.degree = degree}}), a, row_sums(a));
    CHECK(iterations < before);
    before = iterations;
  }
}

CHECKMAT_BACKEND_TEST("amg: the iterations hardly grow with the mesh", "[pcg][precond][amg]") {
  for (const char* name :
       {"poisson2d:50", "poisson2d:200", "poisson3d:16", "poisson3d:40", "shuffled3d:24"}) {
    CAPTURE(name);
    const auto a = model_problem(name);
    const SparseOperator op{TestType{}, a.view()};
    const Amg amg{op};
    CHECK(amg.levels() >= 2);
    CHECK((amg.operator_complexity() > 1 && amg.operator_complexity() < 2));
    const auto solver = solver_of(op, amg);
    CHECK(require_solved(solver, a, row_sums(a)) <= 16);
    CHECK(solver(row_sums(a)).report.suspicions_cleared == 0);
  }
}

CHECKMAT_BACKEND_TEST("amg: its options", "[pcg][precond][amg]") {
  Random random{1};
  const auto a = model_problem("poisson2d:60");
  const auto b = row_sums(a);
  SparseOperator op{TestType{}, a.view()};
  CHECK(require_solved(solver_of(op, Amg{op, {.max_levels = 1}}), a, b) == 1);
  CHECK(Amg{op, {.coarsest_rows = 10, .max_levels = 3}}.levels() == 3);
  CHECK(require_solved(solver_of(op, Amg{op, {.smoother_degree = 4}}), a, b) <
        require_solved(solver_of(op, Amg{op, {.smoother_degree = 1}}), a, b));

  const auto kept = solver_of(op, Amg{op, {.keep_coarse_levels = true}});
  const auto nearby = with_diagonal_times(a, 1.001);
  op.update_values(nearby.view());
  CHECK(require_solved(kept, nearby, b) <= 20);
  CHECK((kept(b).x != solver_of(op, Amg{op})(b).x));

  // D·A·D nearly annihilates D⁻¹·1, and not the constants.
  const auto scaled = rescaled(a, random);
  op.update_values(scaled.view());
  AmgOptions informed;
  random.seed(1);
  for (const double exponent : normal_vector(a.rows, random))
    informed.near_null_space.push_back(std::exp(-exponent));
  CHECK(2 * require_solved(solver_of(op, Amg{op, informed}), scaled, b) <
        require_solved(solver_of(op, Amg{op}), scaled, b));

  const auto vector_valued = model_problem("box27x3:10");
  const SparseOperator blocks{TestType{}, vector_valued.view()};
  CHECK(require_solved(solver_of(blocks, Amg{blocks, {.block_size = 3}}), vector_valued,
                       row_sums(vector_valued)) <= 16);
}

CHECKMAT_BACKEND_TEST("amg: a singular matrix, and one without connections", "[pcg][precond][amg]") {
  auto neumann = model_problem("poisson2d:40");
  const auto sums = row_sums(neumann);
  CsrMatrix<double> diagonal{neumann.rows, neumann.rows, {0}, {}, {}};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    for (auto k = static_cast<std::size_t>(neumann.offsets[i]);
         k < static_cast<std::size_t>(neumann.offsets[i + 1]); ++k)
      neumann.values[k] -= static_cast<std::size_t>(neumann.columns[k]) == i ? sums[i] : 0;
    diagonal.columns.push_back(static_cast<Index>(i));
    diagonal.values.push_back(1 + sums[i]);
    diagonal.offsets.push_back(std::ssize(diagonal.values));
  }
  auto b = filled(neumann.rows, 0.0);
  b.front() = 1;
  b.back() = -1;
  for (const auto& a : {neumann, diagonal}) {
    const SparseOperator op{TestType{}, a.view()};
    CHECK(require_solved(solver_of(op, Amg{op}), a, b) <= 20);
  }
}

CHECKMAT_BACKEND_TEST("pcg: a Cholesky factor preconditions, exact, in FP32 or stale", "[pcg][precond]") {
  const TestType context;
  const auto a = model_problem("poisson3d:12");
  const auto b = row_sums(a);
  const SparseOperator op{context, a.view()};
  CHECK(require_solved(solver_of(op, factor_of<float>(context, a), {.rtol = 1e-13}), a, b) <= 3);

  Cholesky factor{context, a.view()};
  const auto solver = solver_of(op, factor);
  CHECK_THROWS_WITH(solver(b), ContainsSubstring("call factor() first"));
  REQUIRE(factor.factor(with_diagonal_times(a, 1.02).view().values).ok());
  CHECK(require_solved(solver, a, b) > 3);
  REQUIRE(factor.factor(a.view().values).ok());
  CHECK(require_solved(solver, a, b) == 1);
}

TEST_CASE("preconditioners: what does not fit is refused by name", "[pcg][precond]") {
  const Cpu context;
  const SparseOperator op{context, model_problem("poisson2d:4").view()};
  const auto refused = [](const auto& make, const char* cause) {
    CHECK_THROWS_WITH(make(), ContainsSubstring(cause));
  };
  refused([&] { return BlockJacobi{op, {33}}; }, "block_size: 33 is not in 1 to 32");
  refused([&] { return Chebyshev{op, {.degree = 0}}; }, "degree");
  refused([&] { return Chebyshev{op, {.eigenvalue_ratio = 1}}; }, "eigenvalue_ratio");
  refused([&] { return Amg{op, {.block_size = 3}}; }, "does not divide the 16 rows");
  refused([&] { return Amg{op, {.near_null_space = {1, 2}}}; }, "has 2 elements");
  refused([&] { return Amg{op, {.near_null_space = filled(16, std::nan(""))}}; }, "NaN");
  refused([&] { return Amg{op, {.strength = 2}}; }, "strength");
  refused([&] { return Amg{op, {.max_levels = 0}}; }, "max_levels");

  const SparseOperator wide{context, from_dense({{1, 2}}).view()};
  const SparseOperator lopsided{context, from_dense({{2, 1}, {0, 2}}).view()};
  const SparseOperator elsewhere{Cpu{}, model_problem("poisson2d:4").view()};
  refused([&] { return BlockJacobi{wide}; }, "must be square");
  refused([&] { return Chebyshev{wide}; }, "must be square");
  refused([&] { return Amg{lopsided}; }, "not symmetric");
  refused([&] { return solver_of(op, Chebyshev{lopsided}); }, "has 2 rows, and the matrix 16");
  refused([&] { return solver_of(op, Chebyshev{elsewhere}); }, "another context");
}

}  // namespace
}  // namespace checkmat::test
