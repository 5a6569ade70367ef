// Input that has no answer, and misuse: each ends in a named outcome or error, and the solver stays usable.

#include <functional>

#include "cholesky/fixture/solver.hpp"

namespace checkmat::test::cholesky {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// The message of the InvalidArgument that an action must throw.
std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  FAIL("it was not refused");
  return {};
}

/// Returns the failing column.
Index expect_no_factor(Solver& solver, const Matrix& a, Outcome outcome) {
  const FactorReport report = solver.factor(a.values);
  INFO(describe(report));
  CHECK(report.outcome == outcome);
  CHECK(report.status == (outcome == Outcome::breakdown ? Status::unchecked : Status::clean));
  CHECK(report.faults_detected == 0);
  CHECK((report.col >= 0 && report.col < a.rows));
  CHECK((!report.ok() && std::isnan(report.logdet) && !report.message.empty() && !solver.factored()));

  const auto [repeated, x] = solver.solve(filled(a.rows, 1.0));
  CHECK(repeated.outcome == outcome);
  CHECK(std::ranges::all_of(x, [](double untouched) { return std::isnan(untouched); }));
  return report.col;
}

CHECKMAT_BACKEND_TEST("cholesky: an indefinite matrix, then a shifted one, then a NaN", "[cholesky]") {
  TestType context;
  const auto events = record_events(context);
  for (const Precision precision : precisions) {
    const System shifted{from_dense({{3, 2}, {2, 3}}), precision};
    for (const Index last : {0, 1}) {
      const auto solver = analyse(context, shifted, {.permutation = {1 - last, last}});
      CHECK(expect_no_factor(*solver, from_dense({{1, 2}, {2, 1}}), Outcome::not_positive_definite) == last);
      expect_clean(*solver, shifted);
      CHECK(expect_no_factor(*solver, from_dense({{3, 2}, {2, not_a_number}}), Outcome::breakdown) == 1);
      expect_clean(*solver, shifted);
    }
  }
  CHECK(events->empty());
}

CHECKMAT_BACKEND_TEST("cholesky: a bad diagonal entry is named in the caller's numbering", "[cholesky]") {
  for (const Precision precision : precisions) {
    const System system{model_problem("poisson3d:7"), precision};
    const auto solver = analyse(TestType{}, system);
    for (const Index row : {0, 171, 342}) {
      for (const double value : {0.0, -6.0, not_a_number, infinity}) {
        CAPTURE(row, value);
        Matrix a = system.a;
        value_at(a, row, row) = value;
        CHECK(expect_no_factor(*solver, a,
                               value <= 0 ? Outcome::not_positive_definite : Outcome::breakdown) == row);
      }
    }
    Matrix a = system.a;
    value_at(a, 100, 101) = value_at(a, 101, 100) = -infinity;
    CHECK(expect_no_factor(*solver, a, Outcome::breakdown) / 2 == 50);
    expect_clean(*solver, system);

    const Matrix missing = from_dense({{2, 0, 0}, {0, 0, 0}, {0, 0, 2}});
    CHECK(expect_no_factor(*analyse(TestType{}, precision, missing), missing,
                           Outcome::not_positive_definite) == 1);
  }
}

CHECKMAT_BACKEND_TEST("cholesky: it finds a factor just when the reference does", "[cholesky]") {
  const TestType context;
  int indefinite = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    Random random{seed};
    const Matrix a = seed % 8 < 2 ? bordered(2, 70, 190, 220, random) : random_graph(120, 6, random);
    const auto lowered = [&](double factor) {
      std::vector<Entry> entries = entries_of(a);
      for (Entry& entry : entries) entry.value *= entry.row == entry.col ? factor : 1;
      return from_entries(a.rows, entries);
    };
    const double factor = std::uniform_real_distribution{0.2, 1.0}(random);
    const System system{lowered(factor), precisions[seed % 2]};
    const auto solver = analyse(context, system);
    if (std::isnan(system.logdet)) {
      ++indefinite;
      expect_no_factor(*solver, system.a, Outcome::not_positive_definite);
    } else {
      expect_clean(*solver, system);
    }
  }
  CHECK((indefinite > 3 && indefinite < 21));
}

CHECKMAT_BACKEND_TEST("cholesky: a huge entry beside a small diagonal is not a fault", "[cholesky]") {
  for (const Precision precision : precisions) {
    Matrix a = model_problem("poisson2d:20");
    const auto solver = analyse(TestType{}, precision, a);
    for (const double value : {5.0, 1e4, 1e30, precision == Precision::f64 ? 1e300 : 1e38}) {
      for (const Index row : {0, 209, 398}) {
        CAPTURE(value, row);
        Matrix bad = a;
        value_at(bad, row, row + 1) = value_at(bad, row + 1, row) = value;
        expect_no_factor(*solver, bad, Outcome::not_positive_definite);
      }
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: Na5 and tuma1 are not positive definite", "[cholesky][data]") {
  for (const std::string name : {"Na5", "tuma1"}) {
    INFO(name);
    const Matrix a = read_matrix(data_path("general/" + name + ".mtx.gz"));
    const auto solver = analyse(TestType{}, Precision::f64, a);
    expect_no_factor(*solver, a, Outcome::not_positive_definite);
    const auto single = analyse(TestType{}, Precision::f32, a, {.permutation = solver->permutation()});
    expect_no_factor(*single, a, Outcome::not_positive_definite);
  }
}

CHECKMAT_BACKEND_TEST("cholesky: an unsymmetric matrix is refused, and the old factor stays", "[cholesky]") {
  for (const Precision precision : precisions) {
    const System system{model_problem("poisson2d:12"), precision};
    const auto solver = analyse(TestType{}, system);
    const Answer before = expect_clean(*solver, system);
    Matrix a = system.a;
    value_at(a, 77, 89) *= 1.01;
    CHECK_THAT(refusal([&] { static_cast<void>(solver->factor(a.values)); }),
               ContainsSubstring("77") && ContainsSubstring("89"));
    const Solved<double> after = solver->solve(system.b);
    expect_solution(system, after);
    CHECK((after.x == before.solved.x));

    a = system.a;
    value_at(a, 77, 89) *= precision == Precision::f64 ? 1 + 1e-15 : 1 + 2e-7;
    expect_factor(system, solver->factor(a.values));

    const Matrix undeclared = triangle_of(system.a, Triangle::lower);
    CHECK_THAT(refusal([&] {
                 static_cast<void>(analyse(TestType{}, precision, undeclared)->factor(undeclared.values));
               }),
               ContainsSubstring("symmetric"));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: zero, non-finite and overflowing right-hand sides", "[cholesky]") {
  for (const Precision precision : precisions) {
    Matrix small = model_problem("poisson2d:10");
    for (double& value : small.values) value /= 1024;
    const System system{small, precision};
    const auto solver = analyse(TestType{}, system);
    expect_clean(*solver, system);

    const auto [report, x] = solver->solve(filled(100, 0.0));
    CHECK((report.ok() && report.status == Status::clean && report.iterations == 0));
    CHECK((report.backward_error == 0 && report.relative_residual == 0 && x == filled(100, 0.0)));

    for (const double value : {not_a_number, -infinity, precision == Precision::f64 ? 1e308 : 1e38}) {
      std::vector<double> b = system.b;
      b[42] = value;
      const SolveReport broken = solver->solve(b).report;
      INFO(value << ' ' << describe(broken));
      CHECK((broken.outcome == Outcome::breakdown && broken.status == Status::unchecked));
      CHECK((broken.faults_detected == 0 && !broken.message.empty()));
    }
    expect_solution(system, solver->solve(system.b));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: a tolerance out of reach is reported, with a true backward error",
                      "[cholesky]") {
  const System system{model_problem("poisson3d:7"), Precision::f32};
  for (const int limit : {0, 1000}) {
    const auto solver = analyse(TestType{}, system, {.tolerance = 1e-13, .max_refinements = limit});
    expect_factor(system, solver->factor(system.a.values));
    const auto [report, x] = solver->solve(system.b);
    INFO(describe(report));
    CHECK(report.status == Status::clean);
    CHECK(report.outcome == (limit == 0 ? Outcome::max_iterations : Outcome::stagnated));
    CHECK((report.iterations <= std::min(limit, 10) && !report.message.empty()));
    CHECK(report.backward_error == Catch::Approx(system.backward_error(x)).epsilon(0.01));
    CHECK(report.relative_residual == Catch::Approx(relative_residual(system.a, x, system.b)).epsilon(0.01));
    CHECK(system.is_solved_by(x));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: bad patterns and options are refused by name", "[cholesky]") {
  const TestType context;
  const Matrix good = from_dense({{2, 1, 0}, {1, 2, 0}, {0, 0, 2}});
  const auto refused = [&](const Matrix& a, const CholeskyOptions& options = {}) {
    return refusal([&] { static_cast<void>(analyse(context, Precision::f64, a, options)); });
  };
  CHECK_THAT(refused(from_dense({{1, 2, 3}, {4, 5, 6}})), ContainsSubstring("square"));
  CHECK_THAT(refused(good, {.triangle = Triangle::lower}), ContainsSubstring("row 0"));
  CHECK_THAT(refused(good, {.triangle = Triangle::upper}), ContainsSubstring("row 1"));
  for (const Index column : {-1, 3}) {
    Matrix a = good;
    a.columns[4] = column;
    CHECK_THAT(refused(a), ContainsSubstring("row 2"));
  }
  for (const std::vector<Size>& offsets :
       {std::vector<Size>{0, 2, 1, 5}, {0, 2, 4, 6}, {-1, 2, 4, 5}, {0, 2, 5}}) {
    Matrix a = good;
    a.offsets = offsets;
    CHECK_THAT(refused(a), ContainsSubstring("offset"));
  }
  for (const std::vector<Index>& order : {std::vector{0, 1}, {0, 1, 1}, {0, 1, 3}, {-1, 0, 1}, {0, 1, 2, 3}})
    CHECK_THAT(refused(good, {.permutation = order}), ContainsSubstring("permutation"));
  for (const double tolerance : {-1.0, not_a_number})
    CHECK_THAT(refused(good, {.tolerance = tolerance}), ContainsSubstring("tolerance"));
  for (const int limit : {-1, 1001})
    CHECK_THAT(refused(good, {.max_refinements = limit}), ContainsSubstring("max_refinements"));
  CHECK_THAT(refused(good, {.threads = -1}), ContainsSubstring("threads"));
}

CHECKMAT_BACKEND_TEST("cholesky: bad calls are refused before x is touched", "[cholesky]") {
  using Space = typename TestType::Space;
  using Vector = VectorView<double, Space>;
  using Columns = MatrixView<double, Space>;
  const TestType context;
  const Matrix a = from_dense({{4, 0}, {0, 16}});
  Cholesky solver{context, a.view()};
  auto memory = upload(context, filled(16, 8.0));
  double* const b = memory.data();
  double* const x = b + 8;
  const auto refused = [&](Columns right, Columns unknown) {
    return refusal([&] { static_cast<void>(solver.solve(right, unknown)); });
  };
  CHECK_THAT(refused({b, 2, 1}, {x, 2, 1}), ContainsSubstring("factor"));
  REQUIRE(solver.factor(a.view().values).ok());
  CHECK(refusal([&] { static_cast<void>(solver.factor(Vector{b, 3})); }).starts_with("values"));
  CHECK(refusal([&] { static_cast<void>(solver.solve(Vector{b, 3}, Vector{x, 2})); }).starts_with("b"));
  CHECK(refusal([&] { static_cast<void>(solver.solve(Vector{b, 2}, Vector{x, 1})); }).starts_with("x"));
  CHECK(refused({b, 2, 2}, {x, 2, 3}).starts_with("x"));
  CHECK(refused({b, 2, 2, Layout::column_major, 1}, {x, 2, 2}).starts_with("b"));
  CHECK(refused({b, 2, 3}, {x, 2, 3, Layout::row_major, 2}).starts_with("x"));
  CHECK(refused({nullptr, 2, 1}, {x, 2, 1}).starts_with("b"));
  CHECK(refused(Columns{b, 2, 1}.batched(2, 2), Columns{x, 2, 1}.batched(2, 2)).starts_with("b"));
  CHECK_THAT(refused({b, 2, 1}, {b, 2, 1}), ContainsSubstring("overlap"));
  CHECK_THAT(refused({b, 2, 2}, {b + 3, 2, 2}), ContainsSubstring("overlap"));
  CHECK(solver.solve(Columns{b, 2, 0}, Columns{x, 2, 0}).ok());
  CHECK((download(context, memory) == filled(16, 8.0)));

  CHECK(solver.solve(Vector{b, 2}, Vector{b + 2, 2}).ok());
  CHECK(download(context, Vector{b, 5}) == std::vector<double>{8, 8, 2, 0.5, 8});
}

}  // namespace
}  // namespace checkmat::test::cholesky
