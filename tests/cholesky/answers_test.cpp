// Fault-free factorisations and solves: every form of input, every shape of tree, and hard data.

#include <numeric>
#include <set>

#include "cholesky/fixture/solver.hpp"

namespace checkmat::test::cholesky {
namespace {

template <Backend B>
void expect_clean_in_both_precisions(const B& context, const Matrix& a, const CholeskyOptions& options = {}) {
  const double logdet = reference_logdet(a);
  for (const Precision precision : precisions) {
    const System system{a, precision, logdet};
    const Answer answer = expect_clean(*analyse(context, system, options), system);
    CHECK(answer.solved.report.iterations <= 2);  // or refinement is hiding a poor factor
  }
}

std::vector<Index> random_order(Index n, Random& random) {
  std::vector<Index> order(static_cast<std::size_t>(n));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  return order;
}

/// nnz(L), by eliminating the graph's nodes in this order.
Size fill_of(const Matrix& a, const std::vector<Index>& order) {
  std::vector<std::size_t> position(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) position[static_cast<std::size_t>(order[k])] = k;
  std::vector<std::set<std::size_t>> later(order.size());
  for (const Entry& entry : entries_of(a)) {
    const std::size_t i = position[static_cast<std::size_t>(entry.row)];
    const std::size_t j = position[static_cast<std::size_t>(entry.col)];
    if (i > j) later[j].insert(i);
  }
  Size nonzeros = a.rows;
  for (const auto& rows : later) {
    nonzeros += std::ssize(rows);
    if (!rows.empty()) later[*rows.begin()].insert(std::next(rows.begin()), rows.end());
  }
  return nonzeros;
}

/// D·A·D.
Matrix scaled(const Matrix& a, const std::vector<double>& d) {
  std::vector<Entry> entries = entries_of(a);
  for (Entry& entry : entries)
    entry.value *= d[static_cast<std::size_t>(entry.row)] * d[static_cast<std::size_t>(entry.col)];
  return from_entries(a.rows, entries);
}

/// The edges of a square grid. Those in every other band of four lines weigh `jump`, and the rest 1.
std::vector<Entry> grid_edges(Index side, double jump) {
  std::vector<Entry> edges;
  for (Index i = 0; i < side * side; ++i) {
    const double weight = i / side / 4 % 2 == 0 ? -1 : -jump;
    if (i % side > 0) edges.push_back({i, i - 1, weight});
    if (i >= side) edges.push_back({i, i - side, weight});
  }
  return edges;
}

CHECKMAT_BACKEND_TEST("cholesky: a 2 by 2 system has its closed-form answer", "[cholesky]") {
  for (const Precision precision : precisions) {
    const Matrix a = from_dense({{4, 2}, {2, 10}});
    const auto solver = analyse(TestType{}, precision, a);
    CHECK(solver->factor(a.values).logdet == Catch::Approx(std::log(36.0)));
    const auto [report, x] = solver->solve({0, -18});
    CHECK(report.ok());
    CHECK(x[0] == Catch::Approx(1));
    CHECK(x[1] == Catch::Approx(-2));
    CHECK(solver->analysis().factor_nonzeros == 3);
    CHECK(solver->analysis().flops == 5);
  }
}

CHECKMAT_BACKEND_TEST("cholesky: random matrices agree with the reference in any triangle and order",
                      "[cholesky]") {
  const TestType context;
  for (unsigned seed = 0; seed < 54; ++seed) {
    CAPTURE(seed);
    Random random{seed};
    const auto n = static_cast<Index>(1 + random() % 200);
    const System system{random_graph(n, static_cast<int>(random() % 10), random), precisions[seed % 2]};
    CholeskyOptions options{.triangle =
                                std::array{Triangle::full, Triangle::lower, Triangle::upper}[seed / 2 % 3]};
    std::vector<Index> order = random_order(n, random);
    if (seed / 6 % 3 == 1) options.permutation = order;
    if (seed / 6 % 3 == 2) options.ordering = Ordering::natural;

    const Matrix stored = triangle_of(system.a, options.triangle);
    const auto solver = analyse(context, system.precision, stored, options);
    expect_factor(system, solver->factor(stored.values));
    const Solved<double> solved = solver->solve(system.b);
    expect_solution(system, solved);
    CHECK(solved.report.iterations <= 1);

    const Size nonzeros = solver->analysis().factor_nonzeros;
    REQUIRE(std::ranges::is_permutation(solver->permutation(), order));
    CHECK(nonzeros == fill_of(system.a, solver->permutation()));
    if (options.ordering == Ordering::natural) std::ranges::sort(order);
    if (seed / 6 % 3 != 0) CHECK(nonzeros == fill_of(system.a, order));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: columns may be unsorted, and duplicates add up", "[cholesky]") {
  Random random{1};
  for (const Precision precision : precisions) {
    const System system{model_problem("poisson3d:6"), precision};
    std::vector<Entry> pieces;
    for (Entry entry : entries_of(system.a)) {
      const std::size_t count = std::size_t{1}
                                << random() % 3;  // an entry and its mirror image differ in this
      entry.value /= static_cast<double>(count);
      pieces.insert(pieces.end(), count, entry);
    }
    std::ranges::shuffle(pieces, random);
    for (const Triangle triangle : {Triangle::full, Triangle::lower, Triangle::upper}) {
      const Matrix stored = triangle_of(from_entries(system.a.rows, pieces), triangle);
      const auto solver = analyse(TestType{}, precision, stored, {.triangle = triangle});
      expect_factor(system, solver->factor(stored.values));
      expect_solution(system, solver->solve(system.b));
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: empty, diagonal, disconnected, arrow and path matrices", "[cholesky]") {
  const TestType context;
  constexpr Index n = 5000;
  std::vector<Entry> path;
  std::vector<Entry> islands;
  for (Index i = 1; i < n; ++i) {
    path.push_back({i, i - 1, -1});
    if (i % 700 != 0 && i % 97 > 2) islands.push_back(path.back());
  }
  for (const Matrix& a : {Matrix{}, from_dense({{3}}), dominant(n, {}, 3), dominant(n, islands),
                          arrow(n, n - 1), dominant(n, path)}) {
    for (const Ordering ordering : {Ordering::nested_dissection, Ordering::natural}) {
      CAPTURE(a.values.size(), ordering);
      expect_clean_in_both_precisions(context, a, {.ordering = ordering});
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: one dense row among a million causes no fill", "[cholesky][slow]") {
  const Matrix a = arrow(1'000'000, 5);
  const double logdet = arrow_logdet(a, 5);
  for (const Precision precision : precisions) {
    const System system{a, precision, logdet};
    const auto solver = analyse(TestType{}, system);
    REQUIRE(solver->analysis().factor_nonzeros == 2 * a.rows - 1);
    CHECK(solver->analysis().workspace_bytes < std::size_t{1000} * 1'000'000);
    expect_clean(*solver, system);
  }
}

CHECKMAT_BACKEND_TEST("cholesky: fronts of every size around the edges of tiles", "[cholesky]") {
  const TestType context;
  Random random{2};
  const std::array sizes{2, 3, 5, 31, 32, 33, 63, 64, 65, 95, 96, 97, 127, 128, 129};
  for (std::size_t k = 0; k < sizes.size(); ++k) {
    const Index pivots = sizes[k];
    const Index below = sizes[(7 * k + 4) % sizes.size()];
    CAPTURE(pivots, below);
    expect_clean_in_both_precisions(context, bordered(1, pivots, 0, 0, random));
    expect_clean_in_both_precisions(context, bordered(3, pivots, below, below + below / 2, random),
                                    natural_order);
  }
}

CHECKMAT_BACKEND_TEST("cholesky: the model problems", "[cholesky]") {
  for (const char* name : {"poisson2d:50", "poisson3d:13", "box27:8", "box27x3:6"}) {
    INFO(name);
    expect_clean_in_both_precisions(TestType{}, model_problem(name));
  }
}

CHECKMAT_BACKEND_TEST("cholesky: very large, very small and badly scaled rows raise no alarm", "[cholesky]") {
  TestType context;
  Random random{3};
  const Matrix a = model_problem("poisson3d:7");
  for (const Precision precision : precisions) {
    const double extreme = precision == Precision::f64 ? 1e75 : std::sqrt(1e15);
    std::vector<double> mixed = normal_vector(a.rows, random);
    for (double& d : mixed) d = std::pow(extreme, std::tanh(d));
    for (const auto& d : {filled(a.rows, extreme), filled(a.rows, 1 / extreme), mixed}) {
      CAPTURE(d[0]);
      const System system{scaled(a, d), precision};
      const auto solver = analyse(context, system);
      CHECK(expect_clean(*solver, system).factor.suspicions_cleared == 0);
      inject(context, {.kind = FaultKind::zero, .site = Site::output, .element = 0});
      expect_factor(system, solver->factor(system.a.values), Status::corrected);
      context.set_injector(nullptr);
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: a matrix of subnormal numbers has its determinant", "[cholesky]") {
  for (const Precision precision : precisions) {
    const Matrix a = model_problem("poisson2d:9");
    const System system{scaled(a, filled(a.rows, precision == Precision::f64 ? 0x1p-515 : 0x1p-66)),
                        precision};
    const auto solver = analyse(TestType{}, system);
    expect_factor(system, solver->factor(system.a.values));
    const auto [report, x] = solver->solve(system.b);
    INFO(describe(report));
    CHECK(report.status == Status::clean);
    CHECK(system.backward_error(x) < 100 * system.tolerance());  // a residual this small underflows
  }
}

CHECKMAT_BACKEND_TEST("cholesky: coefficients that jump by 1e8", "[cholesky]") {
  System system{dominant(24 * 24, grid_edges(24, 1e8), 1e-2), Precision::f64};
  system.logdet_tolerance = 1e-8;
  expect_clean(*analyse(TestType{}, system), system);
}

CHECKMAT_BACKEND_TEST("cholesky: a Neumann Laplacian ends in an honest outcome, and is no fault",
                      "[cholesky]") {
  for (const Precision precision : precisions) {
    for (const Index side : {2, 5, 12, 23, 40}) {
      System system{dominant(side * side, grid_edges(side, 1), 0), precision, 0.0};
      const auto solver = analyse(TestType{}, system);
      const FactorReport report = solver->factor(system.a.values);
      INFO(side << ' ' << describe(report));
      CHECK(report.status == Status::clean);
      CHECK((report.ok() || report.outcome == Outcome::not_positive_definite));
      if (!report.ok()) continue;  // the last pivot is rounding error, of either sign
      expect_solution(system, solver->solve(system.b));
      system.b = filled(system.a.rows, 1.0);
      const auto [inconsistent, x] = solver->solve(system.b);
      CHECK(inconsistent.status == Status::clean);
      CHECK((!inconsistent.ok() || system.is_solved_by(x)));
    }
  }
}

CHECKMAT_BACKEND_TEST("cholesky: an x that is worse than none is not converged", "[cholesky]") {
  // Neumann Laplacians of paths with uneven weights. Rounding leaves the last pivot of some of them positive.
  Random random{5};
  int factored = 0;
  for (Index n = 200; n < 216; ++n) {
    std::vector<Entry> edges;
    for (Index i = 1; i < n; ++i)
      edges.push_back({i, i - 1, -static_cast<double>(1000 + random() % 9000) / 3001});
    const Matrix a = dominant(n, edges, 0);
    const auto solver = analyse(TestType{}, Precision::f64, a);
    if (!solver->factor(a.values).ok()) continue;
    ++factored;
    const SolveReport report = solver->solve(std::vector<double>(n, 1)).report;
    INFO(describe(report));
    CHECK((report.status == Status::clean && report.outcome == Outcome::stagnated));
    CHECK(report.message.find("singular") != std::string::npos);
  }
  CHECK(factored > 0);
}

CHECKMAT_BACKEND_TEST("cholesky: dense matrices near rank one raise no false alarm", "[cholesky]") {
  Random random{4};
  for (const Precision precision : precisions) {
    for (const auto& u : {filled(300, 0.1), filled(100, 1.3), normal_vector(260, random)}) {
      for (const double shift : {1.0, precision == Precision::f64 ? 1e-9 : 1e-2}) {
        CAPTURE(u.size(), shift);
        System system{rank_one(u, shift), precision};
        if (shift < 1) system.logdet_tolerance = 1e-4;  // the pivots lose most of their digits
        expect_clean(*analyse(TestType{}, system), system);
      }
    }
  }
}

#ifdef CHECKMAT_WITH_CUDA

TEST_CASE("cholesky: a dense block of 2201 rows has its closed-form determinant", "[cholesky][cuda]") {
  Random random{5};
  const std::vector<double> u = normal_vector(2201, random);
  const double logdet =
      2201 * std::log(50.0) + std::log1p(std::inner_product(u.begin(), u.end(), u.begin(), 0.0) / 50);
  for (const Precision precision : precisions) {
    const System system{rank_one(u, 50), precision, logdet};
    CHECK(expect_clean(*analyse(Cuda{}, system), system).solved.report.iterations <= 2);
  }
}

TEST_CASE("cholesky: the GPU and the CPU agree on poisson3d:40", "[cholesky][cuda]") {
  const Matrix a = model_problem("poisson3d:40");
  const double logdet = analyse(Cpu{}, Precision::f64, a)->factor(a.values).logdet;
  for (const Precision precision : precisions) {
    const System system{a, precision, logdet};
    const auto solver = analyse(Cuda{}, system);
    const Answer first = expect_clean(*solver, system);
    CHECK(first.solved.report.iterations <= 2);
    CHECK(expect_clean(*solver, system).has_the_bits_of(first));
  }
}

#endif

/// The matrices of the collection whose factors, under AMD, have more or fewer than two million entries.
template <Backend B>
void expect_the_collection(const B& context, bool heavy) {
  int matrices = 0;
  for (const auto& line : expected_table("spd")) {
    if ((std::stod(line[8]) > 2e6) != heavy) continue;
    INFO(line[0]);
    ++matrices;
    System system{read_matrix(data_path("spd/" + line[0] + ".mtx.gz")), Precision::f64, std::stod(line[5])};
    system.logdet_tolerance = 1e-8;
    const auto solver = analyse(context, system);
    const Answer answer = expect_clean(*solver, system);
    CHECK(answer.factor.suspicions_cleared == 0);
    CHECK(system.backward_error(answer.solved.x) <= 1e-14);
    if (heavy) continue;

    // Some are not positive definite to FP32's precision, which is no fault either.
    const System single{system.a, Precision::f32, system.logdet};
    const auto single_solver =
        analyse(context, Precision::f32, single.a, {.permutation = solver->permutation()});
    const FactorReport report = single_solver->factor(single.a.values);
    INFO(describe(report));
    CHECK(report.status == Status::clean);
    CHECK((report.ok() || report.outcome == Outcome::not_positive_definite));
    if (report.ok()) expect_solution(single, single_solver->solve(single.b));
  }
  CHECK(matrices > 0);
}

CHECKMAT_BACKEND_TEST("cholesky: the collection's light matrices", "[cholesky][data]") {
  expect_the_collection(TestType{}, false);
}

CHECKMAT_BACKEND_TEST("cholesky: the collection's heavy matrices", "[cholesky][data][slow]") {
  expect_the_collection(TestType{}, true);
}

}  // namespace
}  // namespace checkmat::test::cholesky
