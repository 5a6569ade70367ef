// Fault-free solves: honest outcomes, and never a false alarm.

#include <cmath>
#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;

/// A chain of springs; `grounded` ties its first node down.
CsrMatrix<double> chain(const std::vector<double>& stiffness, bool grounded) {
  std::vector rows(stiffness.size() + 1, std::vector<double>(stiffness.size() + 1));
  for (std::size_t k = 0; k < stiffness.size(); ++k) {
    rows[k][k] += stiffness[k];
    rows[k + 1][k + 1] += stiffness[k];
    rows[k][k + 1] = rows[k + 1][k] = -stiffness[k];
  }
  if (grounded) rows[0][0] += 1;
  return from_dense(rows);
}

/// Whatever the outcome, the report must tell the truth about x.
template <class T>
void require_honest(const Solved<T>& solved, const CsrMatrix<T>& a, const std::vector<T>& b, double rtol) {
  REQUIRE(solved.report.status == Status::clean);
  const double residual = relative_residual(a, solved.x, b);
  CHECK(solved.report.relative_residual == Catch::Approx(residual).epsilon(0.01).margin(1e-17));
  CHECK((solved.report.outcome == Outcome::converged) == (residual <= rtol));
}

CHECKMAT_BACKEND_TEST("pcg: the SPD collection is clean, in the expected iterations", "[pcg][data][slow]") {
  const auto table = expected_table("spd");
  REQUIRE(table.size() == 18);
  for (const auto& line : table) {
    CAPTURE(line[0]);
    const auto a = read_matrix(data_path("spd/" + line[0] + ".mtx.gz"));
    const auto b = row_sums(a);
    const auto solved = solve(TestType{}, a, b);
    require_honest(solved, a, b, 1e-8);
    CHECK((solved.report.outcome == Outcome::converged ||
           (line[0] == "nos7" && solved.report.outcome == Outcome::stagnated)));
    CHECK(static_cast<double>(solved.report.iterations) ==
          Catch::Approx(std::stod(line[6])).epsilon(0.2).margin(1));

    const auto single = convert<float>(a);
    const auto single_b = row_sums(single);
    const auto rough = solve(Cpu{}, single, single_b);
    require_honest(rough, single, single_b, 1e-5);
    CHECK(rough.report.outcome != Outcome::max_iterations);
  }
}

CHECKMAT_BACKEND_TEST("pcg: the general collection is refused or found indefinite", "[pcg][data]") {
  const auto check = [](const auto& a, const std::string& kind) {
    if (kind.starts_with("symmetric")) {
      Random random{1};
      const auto report =
          solve(TestType{}, a, normal_vector<typename decltype(a.values)::value_type>(a.rows, random)).report;
      CHECK(report.status == Status::clean);
      CHECK(report.outcome == Outcome::not_positive_definite);
    } else {
      CHECK_THROWS_WITH(
          solve(TestType{}, a, row_sums(a)),
          ContainsSubstring(kind == "rectangular" ? "must be square" : "not symmetric: entry ("));
    }
  };
  for (const auto& line : expected_table("general")) {
    CAPTURE(line[0]);
    const auto a = read_matrix(data_path("general/" + line[0] + ".mtx.gz"));
    check(a, line[8]);
    check(convert<float>(a), line[8]);
  }
}

CHECKMAT_BACKEND_TEST("pcg: random scaled systems converge in each format", "[pcg][property]") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Random random{seed};
    auto a = model_problem("box27:" + std::to_string(2 + 2 * seed));
    const auto exponents = normal_vector(a.rows, random);
    for (std::size_t i = 0; i < exponents.size(); ++i) {
      for (auto k = static_cast<std::size_t>(a.offsets[i]); k < static_cast<std::size_t>(a.offsets[i + 1]);
           ++k) {
        a.values[k] *= std::exp(exponents[i] + exponents[static_cast<std::size_t>(a.columns[k])]);
      }
    }
    const auto b = normal_vector(a.rows, random);
    const TestType context;
    const SparseOperator op{context, a.view(), {.format = formats[seed % 2]}};
    Pcg pcg{op, Jacobi{op}, {.rtol = 1e-10, .check_interval = static_cast<int>(1 + random() % 30)}};
    const auto solved = solve_with(context, pcg, b, normal_vector(a.rows, random));
    CHECK(solved.report.ok());
    require_honest(solved, a, b, 1e-10);
  }
}

CHECKMAT_BACKEND_TEST("pcg: nothing to do takes no iteration", "[pcg]") {
  const auto a = from_dense({{2, 1}, {1, 3}});
  const auto zero = solve(TestType{}, a, {0, 0}, {}, {5, 6});
  CHECK((zero.report.ok() && zero.report.iterations == 0 && zero.report.relative_residual == 0));
  CHECK(zero.x == std::vector<double>{0, 0});
  const auto exact = solve(TestType{}, a, {4, 7}, {}, {1, 2});
  CHECK((exact.report.ok() && exact.report.iterations == 0 && exact.report.status == Status::clean));
  CHECK(solve(TestType{}, CsrMatrix<double>{}, {}).report.ok());
  CHECK(solve(TestType{}, from_dense({{4}}), {2}).x == std::vector{0.5});
}

CHECKMAT_BACKEND_TEST("pcg: data near the ends of the range converges", "[pcg]") {
  const auto check = []<class T>(T matrix_scale, T x_scale) {
    CAPTURE(matrix_scale, x_scale);
    auto a = convert<T>(model_problem("poisson2d:20"));
    for (T& value : a.values) value *= matrix_scale;
    auto b = row_sums(a);
    for (T& value : b) value *= x_scale;
    const auto solved = solve(TestType{}, a, b);
    CHECK(solved.report.ok());
    require_honest(solved, a, b, sizeof(T) == 8 ? 1e-8 : 1e-5);
  };
  for (const double scale : {1e150, 1e-150}) {
    check(scale, 1.0);
    check(1.0, scale);
    check(scale, 1 / scale);
  }
  check(1e150, 1e150);
  check(1e15F, 1e15F);
  check(1e-15F, 1.0F);
}

CHECKMAT_BACKEND_TEST("pcg: a tolerance out of reach stagnates promptly", "[pcg]") {
  Random random{1};
  const auto a = model_problem("poisson2d:30");
  const auto b = normal_vector(a.rows, random);
  const auto solved = solve(TestType{}, a, b, {.rtol = 0});
  require_honest(solved, a, b, 0);
  CHECK(solved.report.outcome == Outcome::stagnated);
  CHECK(solved.report.iterations < 500);
  CHECK(solved.report.relative_residual < 1e-14);

  std::vector<double> stiffness(200, 1.1);
  for (std::size_t k = 0; k < stiffness.size(); k += 7) stiffness[k] = 1.1e8;
  const auto jumping = chain(stiffness, true);
  const auto load = normal_vector(jumping.rows, random);
  const auto hard = solve(TestType{}, jumping, load, {.max_iterations = 20000});
  require_honest(hard, jumping, load, 1e-8);
  CHECK(hard.report.outcome == Outcome::stagnated);
}

CHECKMAT_BACKEND_TEST("pcg: a pure Neumann problem converges only if it has a solution", "[pcg]") {
  const auto a = chain(std::vector<double>(99, 1), false);
  auto b = filled(100, 0.0);
  b.front() = 1;
  CHECK_FALSE(solve(TestType{}, a, b).report.ok());
  CHECK(solve(TestType{}, a, b).report.status == Status::clean);
  b.back() = -1;
  CHECK(solve(TestType{}, a, b).report.ok());
}

TEST_CASE("pcg: the message suspects a singular matrix, if the residual has grown", "[pcg]") {
  const auto report = solve(Cpu{}, chain(std::vector<double>(99, 1), false), filled(100, 1.0)).report;
  CHECK(report.outcome == Outcome::stagnated);
  CHECK_THAT(report.message, ContainsSubstring("may be singular"));
}

CHECKMAT_BACKEND_TEST("pcg: the message suspects underflow, if b is tiny", "[pcg]") {
  const auto tiny = solve(TestType{}, from_dense({{4e30, 1e30}, {1e30, 3e30}}), {1e-300, 2e-300}).report;
  CHECK(tiny.status == Status::clean);
  CHECK_THAT(tiny.message, ContainsSubstring("underflow"));
}

TEST_CASE("pcg: in FP32 the message suspects underflow sooner", "[pcg]") {
  const auto single = convert<float>(from_dense({{4e30, 1e30}, {1e30, 3e30}}));
  CHECK_THAT(solve(Cpu{}, single, {1e-20F, 2e-20F}).report.message, ContainsSubstring("underflow"));
}

CHECKMAT_BACKEND_TEST("pcg: indefinite data is named, and blames no hardware", "[pcg]") {
  const TestType context;
  const SparseOperator identity{context,
                                ResidentCsr<TestType, double>{context, from_dense({{1, 0}, {0, 1}})}.view()};
  const auto diagonal = upload(context, std::vector{1.0, -1.0});
  Pcg pcg{identity, Jacobi{identity, diagonal}};
  const auto report = solve_with(context, pcg, std::vector{1.0, 2.0}).report;
  CHECK(report.outcome == Outcome::breakdown);
  CHECK(report.status == Status::clean);
  CHECK_THAT(report.message, ContainsSubstring("preconditioner"));

  CHECK(solve(context, from_dense({{1, 2}, {2, 1}}), {1, 0}).report.outcome ==
        Outcome::not_positive_definite);
  CHECK_THAT(solve(context, from_dense({{1, 2}, {2, -1}}), {1, 0}).report.message,
             ContainsSubstring("diagonal of row 1"));
}

CHECKMAT_BACKEND_TEST("pcg: NaN in an input gives no verdict and no retry", "[pcg]") {
  const double not_a_number = std::numeric_limits<double>::quiet_NaN();
  const auto a = from_dense({{2, 1}, {1, 3}});
  for (const auto& solved :
       {solve(TestType{}, a, {not_a_number, 1}), solve(TestType{}, a, {1, 1}, {}, {not_a_number, 0}),
        solve(TestType{}, a, {std::numeric_limits<double>::infinity(), 1}),
        solve(TestType{}, from_dense({{2, not_a_number}, {not_a_number, 3}}), {1, 1})}) {
    CHECK(solved.report.status == Status::unchecked);
    CHECK(solved.report.outcome == Outcome::breakdown);
    CHECK(solved.report.faults_detected == 0);
  }
}

}  // namespace
}  // namespace checkmat::test
