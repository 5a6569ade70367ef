#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <random>
#include <span>
#include <utility>
#include <vector>

#include <checkmat/formats/model_problems.hpp>

#include "solvers/amg/hierarchy.hpp"
#include "support/test.hpp"

namespace checkmat::test::amg_setup {
namespace {

using detail::coarsen;
using detail::Coarsening;
using detail::CoarseningOptions;
using detail::Hierarchy;
using Sparse = CsrMatrix<double>;
using Values = std::vector<double>;
using Engine = std::mt19937_64;

/// Keeps entries in the order given, so that rows are unsorted and have duplicates.
struct Entries {
  explicit Entries(Index size) : rows(size) {}

  void add(Index i, Index j, double value) { rows[i].emplace_back(j, value); }

  void connect(Index i, Index j, double weight) {
    add(i, j, -weight);
    add(j, i, -weight);
    add(i, i, weight);
    add(j, j, weight);
  }

  [[nodiscard]] Sparse matrix() const {
    Sparse a;
    a.rows = a.cols = static_cast<Index>(rows.size());
    for (const auto& row : rows) {
      for (const auto& [j, value] : row) {
        a.columns.push_back(j);
        a.values.push_back(value);
      }
      a.offsets.push_back(std::ssize(a.values));
    }
    return a;
  }

  std::vector<std::vector<std::pair<Index, double>>> rows;
};

template <class Visit>
void for_entries(Sparse& a, const Visit& visit) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) visit(i, a.columns[k], a.values[k]);
  }
}

double uniform(Engine& engine) { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; }

/// A chain with shortcuts and explicit zeros, whose weights span `decades`. Row 0 is tied to the ground.
Sparse random_laplacian(Index size, double decades, double ground, Engine& engine) {
  Entries entries{size};
  for (Index i = 1; i < size; ++i) {
    entries.connect(i, i - 1, std::pow(10, decades * uniform(engine) / 2));
    const auto j = static_cast<Index>(engine() % static_cast<std::uint64_t>(i));
    if (engine() % 3 == 0) entries.connect(i, j, std::pow(10, decades * uniform(engine) / 2));
    if (engine() % 9 == 0) entries.add(i, j, 0);
  }
  entries.add(0, 0, ground);
  return entries.matrix();
}

struct Truss {
  Sparse stiffness;
  Values rigid_modes;
};

/// A plane lattice of bars with both diagonals, whose left end is held by springs.
Truss truss(Index length, Index height, double support) {
  const Index rows = 2 * length * height;
  Entries entries{rows};
  Values modes(Size{3} * rows);
  for (Index node = 0; node < length * height; ++node) {
    const Index x = node / height;
    const Index y = node % height;
    const Index i = 2 * node;
    modes[i] = modes[rows + i + 1] = 1;
    modes[2 * rows + i] = -y;
    modes[2 * rows + i + 1] = x;
    for (const Index c : {0, 1}) entries.add(i + c, i + c, x == 0 ? support : 0);
    for (const auto& [dx, dy] : {std::pair{0, 1}, {1, -1}, {1, 0}, {1, 1}}) {
      if (x + dx == length || y + dy < 0 || y + dy == height) continue;
      const Index j = i + 2 * (dx * height + dy);
      const std::pair<Index, int> stretch[] = {{i, -dx}, {i + 1, -dy}, {j, dx}, {j + 1, dy}};
      for (const auto& [row, left] : stretch) {
        for (const auto& [column, right] : stretch) entries.add(row, column, left * right);
      }
    }
  }
  return {entries.matrix(), modes};
}

double row_times(const Sparse& a, Index i, const Values& x) {
  double sum = 0;
  for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) sum += a.values[k] * x[a.columns[k]];
  return sum;
}

Values times(const Sparse& a, const Values& x) {
  Values y(a.rows);
  for (Index i = 0; i < a.rows; ++i) y[i] = row_times(a, i, x);
  return y;
}

double dot(const Values& x, const Values& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

Values plus(Values x, double factor, const Values& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += factor * y[i];
  return x;
}

/// Conjugate gradients from 0 until the residual has fallen by `tolerance`. Returns x and the iterations.
template <class Operator, class Preconditioner>
std::pair<Values, int> conjugate_gradients(const Operator& a, const Preconditioner& m, Values r,
                                           double tolerance) {
  const double goal = tolerance * tolerance * dot(r, r);
  Values x(r.size());
  Values p(r.size());
  int iterations = 0;
  for (double previous = 1; iterations < 500 && !(dot(r, r) <= goal); ++iterations) {
    const Values& z = m(r);
    const double rho = dot(r, z);
    p = plus(z, rho / std::exchange(previous, rho), p);
    const Values q = a(p);
    x = plus(x, rho / dot(p, q), p);
    r = plus(r, -rho / dot(p, q), q);
  }
  return {x, iterations};
}

void gauss_seidel(const Sparse& a, const Values& b, Values& x, bool forward) {
  for (Index step = 0; step < a.rows; ++step) {
    const Index i = forward ? step : a.rows - 1 - step;
    double diagonal = 0;
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) diagonal += a.columns[k] == i ? a.values[k] : 0;
    x[i] += (b[i] - row_times(a, i, x)) / diagonal;
  }
}

// NOLINTNEXTLINE(misc-no-recursion)
Values v_cycle(const Sparse& a, std::span<const Coarsening> levels, const Values& b) {
  if (levels.empty()) {
    const auto product = [&](const Values& x) { return times(a, x); };
    return conjugate_gradients(product, std::identity{}, b, 1e-12).first;
  }
  const auto& [p, r, coarse] = levels.front();
  Values x(a.rows);
  gauss_seidel(a, b, x, true);
  x = plus(x, 1, times(p, v_cycle(coarse, levels.subspan(1), times(r, plus(b, -1, times(a, x))))));
  gauss_seidel(a, b, x, false);
  return x;
}

int iterations(const Sparse& a, const CoarseningOptions& options) {
  const Hierarchy hierarchy = coarsen(a, options);
  REQUIRE(!hierarchy.levels.empty());
  REQUIRE(hierarchy.levels.back().coarse.rows <= options.coarsest_rows);
  Engine engine{1};
  Values b(a.rows);
  for (double& value : b) value = uniform(engine);
  return conjugate_gradients([&](const Values& x) { return times(a, x); },
                             [&](const Values& r) { return v_cycle(a, hierarchy.levels, r); }, b, 1e-8)
      .second;
}

/// The distance from `b` to the range of P, relative to b.
double distance_from_range(const Coarsening& level, const Values& b) {
  const auto normal = [&](const Values& x) { return times(level.restriction, times(level.prolongation, x)); };
  const Values x = conjugate_gradients(normal, std::identity{}, times(level.restriction, b), 1e-13).first;
  const Values miss = plus(b, -1, times(level.prolongation, x));
  return std::sqrt(dot(miss, miss) / dot(b, b));
}

bool same_bits(const Sparse& a, const Sparse& b) {
  return a.cols == b.cols && a.offsets == b.offsets && a.columns == b.columns && a.values == b.values;
}

bool same_bits(const Hierarchy& a, const Hierarchy& b) {
  return std::ranges::equal(a.levels, b.levels, [](const Coarsening& x, const Coarsening& y) {
    return same_bits(x.prolongation, y.prolongation) && same_bits(x.restriction, y.restriction) &&
           same_bits(x.coarse, y.coarse);
  });
}

using Dense = std::vector<std::vector<long double>>;

Dense dense(Sparse a, bool transpose = false, bool magnitudes = false) {
  Dense d(transpose ? a.cols : a.rows, std::vector<long double>(transpose ? a.rows : a.cols));
  for_entries(a, [&](Index i, Index j, double value) {
    (transpose ? d[j][i] : d[i][j]) += magnitudes ? std::abs(value) : value;
  });
  return d;
}

Dense dense_product(const Dense& a, const Dense& b) {
  Dense c(a.size(), std::vector<long double>(b.front().size()));
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t k = 0; k < b.size(); ++k) {
      for (std::size_t j = 0; a[i][k] != 0 && j < b[k].size(); ++j) c[i][j] += a[i][k] * b[k][j];
    }
  }
  return c;
}

/// Checks each level entry by entry against Pᵀ·(A + Aᵀ)/2·P in long double.
void require_galerkin(const Sparse& finest, const Hierarchy& hierarchy) {
  REQUIRE(hierarchy.faults == 0);
  REQUIRE(!hierarchy.failed);
  const Sparse* a = &finest;
  for (const Coarsening& level : hierarchy.levels) {
    const auto projected = [&](bool magnitudes) {
      const Dense ap =
          dense_product(dense(*a, false, magnitudes), dense(level.prolongation, false, magnitudes));
      return dense_product(dense(level.prolongation, true, magnitudes), ap);
    };
    const Dense exact = projected(false);
    const Dense size = projected(true);
    const Dense c = dense(level.coarse);
    bool right = dense(level.restriction) == dense(level.prolongation, true);
    for (std::size_t i = 0; i < c.size(); ++i) {
      for (std::size_t j = 0; j < c.size(); ++j) {
        right = right && c[i][i] > 0 && c[i][j] == c[j][i] &&
                std::abs(c[i][j] - (exact[i][j] + exact[j][i]) / 2) <= 1e-13L * size[i][j];
      }
    }
    REQUIRE(right);
    REQUIRE(level.coarse.rows < a->rows);
    a = &level.coarse;
  }
}

Size stored_entries(const Hierarchy& hierarchy) {
  Size entries = 0;
  for (const auto& [p, r, coarse] : hierarchy.levels) entries += p.offsets.back() + coarse.offsets.back();
  return entries;
}

/// Unsorted, with duplicates, not quite symmetric, and with rows scaled over `decades`.
Sparse untidy_matrix(Index size, double decades, Engine& engine) {
  Sparse a = random_laplacian(size, 3, 1, engine);
  Values scales(size);
  for (double& scale : scales) scale = std::pow(10, decades * uniform(engine) / 2);
  for_entries(a, [&](Index i, Index j, double& value) {
    value *= scales[i] * scales[j] * (1 + 1e-12 * uniform(engine));
  });
  return a;
}

TEST_CASE("AMG's coarse matrices are Galerkin products, for any matrix and options", "[amg]") {
  Engine engine{2};
  std::size_t levels = 0;
  for (int trial = 0; trial < 60; ++trial) {
    CAPTURE(trial);
    const Index size = 6 * static_cast<Index>(2 + engine() % 12);
    Sparse a = untidy_matrix(size, trial % 4 == 0 ? 100 : 0, engine);
    const double sign = trial % 5 == 0 ? -1 : 1;
    const double shift = trial % 7 == 0 ? 0.8 : 1;  // which makes it indefinite
    for_entries(a, [&](Index i, Index j, double& value) { value *= i == j ? shift : sign; });
    Values modes(engine() % 4 * size);
    for (double& value : modes)
      value = engine() % 4 == 0 ? 0 : uniform(engine) * (trial % 2 == 0 ? 1e300 : 1);
    const Hierarchy hierarchy = coarsen(a, {.strength = static_cast<double>(engine() % 5) / 4,
                                            .coarsest_rows = 2,
                                            .block_size = 1 + static_cast<int>(engine() % 3),
                                            .near_null_space = modes});
    require_galerkin(a, hierarchy);
    levels += hierarchy.levels.size();
  }
  CHECK(levels > 60);
}

TEST_CASE("AMG coarsens Poisson's problem cheaply and well", "[amg]") {
  for (const char* spec : {"poisson2d:48", "poisson3d:14", "box27:10"}) {
    CAPTURE(spec);
    const Sparse a = model_problem(spec);
    CHECK(iterations(a, {.coarsest_rows = 50}) <= 14);
    CHECK(stored_entries(coarsen(a, {.coarsest_rows = 50})) < a.offsets.back() * 13 / 10);
  }
}

TEST_CASE("AMG's set-up stops where it is told to", "[amg]") {
  const Sparse a = model_problem("poisson2d:30");
  CHECK(coarsen(a, {.coarsest_rows = 900}).levels.empty());
  CHECK(coarsen(a, {.coarsest_rows = 899}).levels.size() == 1);
  CHECK(coarsen(a, {.coarsest_rows = 1, .max_levels = 1}).levels.empty());
  CHECK(coarsen(a, {.coarsest_rows = 1, .max_levels = 3}).levels.size() == 2);
  CHECK(coarsen(Sparse{}, {}).levels.empty());
}

TEST_CASE("AMG's prolongation reproduces the null space of a singular matrix", "[amg]") {
  Engine engine{3};
  const Sparse laplacian = random_laplacian(120, 2, 0, engine);
  const Hierarchy scalar = coarsen(laplacian, {.coarsest_rows = 1});
  require_galerkin(laplacian, scalar);
  CHECK(distance_from_range(scalar.levels.at(0), Values(120, 1)) < 1e-10);

  auto [stiffness, modes] = truss(10, 6, 0);
  const Hierarchy rigid = coarsen(stiffness, {.coarsest_rows = 1, .block_size = 2, .near_null_space = modes});
  require_galerkin(stiffness, rigid);
  for (auto mode = modes.begin(); mode != modes.end(); mode += stiffness.rows) {
    CHECK(distance_from_range(rigid.levels.at(0), {mode, mode + stiffness.rows}) < 1e-10);
  }

  // Modes that depend on the others add no unknowns.
  for (Index i = 0; i < stiffness.rows; ++i)
    modes.push_back(modes[i] / 3 - modes[2 * stiffness.rows + i] / 7);
  modes.resize(modes.size() + stiffness.rows);
  const CoarseningOptions redundant{.coarsest_rows = 1, .block_size = 2, .near_null_space = modes};
  CHECK(same_bits(coarsen(stiffness, redundant), rigid));
}

TEST_CASE("rigid-body modes save AMG many iterations on a cantilever", "[amg]") {
  const auto [a, modes] = truss(60, 8, 10);
  const int with = iterations(a, {.coarsest_rows = 40, .block_size = 2, .near_null_space = modes});
  const int without = iterations(a, {.coarsest_rows = 40, .block_size = 2});
  CHECK(3 * with < 2 * without);
}

TEST_CASE("AMG is indifferent to the signs of the unknowns", "[amg]") {
  Sparse a = model_problem("poisson2d:32");
  const int plain = iterations(a, {.coarsest_rows = 40});
  for_entries(a, [](Index i, Index j, double& value) { value *= (i % 3 == 0) == (j % 3 == 0) ? 1 : -1; });
  CHECK(iterations(a, {.coarsest_rows = 40}) <= plain + 1);
}

TEST_CASE("AMG's set-up follows the scale of the matrix exactly", "[amg]") {
  const Sparse a = model_problem("box27:8");
  for (const double scale : {0x1p-800, 0x1p-500, 0x1p500, 0x1p800}) {
    Sparse scaled = a;
    for (double& value : scaled.values) value *= scale;
    Hierarchy expected = coarsen(a, {.coarsest_rows = 1});
    for (Coarsening& level : expected.levels) {
      for (double& value : level.coarse.values) value *= scale;
    }
    const Hierarchy hierarchy = coarsen(scaled, {.coarsest_rows = 1});
    CHECK(hierarchy.faults == 0);
    CHECK(same_bits(hierarchy, expected));
  }
  for (const double scale : {1e-320, 1e306}) {
    Sparse extreme = a;
    for (double& value : extreme.values) value *= scale;
    require_galerkin(extreme, coarsen(extreme, {.coarsest_rows = 1}));
  }
}

TEST_CASE("AMG leaves Dirichlet rows to the smoother", "[amg]") {
  Entries entries{60};
  for (Index i = 0; i < 60; ++i) entries.add(i, i, i == 0 ? 1e20 : 1e-3);
  CHECK(coarsen(entries.matrix(), {.coarsest_rows = 1}).levels.empty());

  for (Index i = 1; i < 50; ++i) entries.connect(i, i - 1, 1);
  const Sparse p = coarsen(entries.matrix(), {.coarsest_rows = 1}).levels.at(0).prolongation;
  std::vector<Index> left_out;
  for (Index i = 0; i < 60; ++i) {
    if (p.offsets[i] == p.offsets[i + 1]) left_out.push_back(i);
  }
  CHECK(left_out == std::vector<Index>{0, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59});
}

TEST_CASE("hubs do not fill AMG's levels in", "[amg]") {
  constexpr Index size = 5000;
  Engine engine{4};
  Entries arrow{size};
  Entries power_law{size};
  std::vector<Index> ends{0};
  for (Index i = 1; i < size; ++i) {
    arrow.connect(i, 0, 1e-3);
    arrow.connect(i, i - 1, 1);
    for (const Index j : {ends[engine() % ends.size()], ends[engine() % ends.size()]}) {
      power_law.connect(i, j, 1);
      ends.insert(ends.end(), {i, j});
    }
  }
  for (Entries* entries : {&arrow, &power_law}) {
    entries->add(0, 0, 1);
    const Hierarchy hierarchy = coarsen(entries->matrix(), {.coarsest_rows = 100});
    CHECK(hierarchy.faults == 0);
    CHECK(hierarchy.levels.back().coarse.rows <= 100);
    CHECK(stored_entries(hierarchy) < Size{15} * size);
  }
}

TEST_CASE("AMG's set-up has the same bits for any number of threads, checked or not", "[amg]") {
  Engine engine{5};
  const Truss lattice = truss(40, 20, 1);
  const std::pair<Sparse, CoarseningOptions> cases[] = {
      {model_problem("poisson3d:20"), {}},
      {untidy_matrix(6000, 0, engine), {}},
      {lattice.stiffness, {.block_size = 2, .near_null_space = lattice.rigid_modes}}};
  for (auto [a, options] : cases) {
    options.threads = 1;
    const Hierarchy expected = coarsen(a, options);
    REQUIRE(!expected.levels.empty());
    for (const int threads : {2, 5}) {
      options.threads = threads;
      options.checking = threads == 5;
      const Hierarchy hierarchy = coarsen(a, options);
      CHECK(hierarchy.faults == 0);
      CHECK(same_bits(hierarchy, expected));
    }
  }
}

TEST_CASE("a fault in any step of AMG's set-up is corrected, and a lasting one is reported", "[amg]") {
  Engine engine{6};
  const Sparse a = untidy_matrix(90, 0, engine);
  int steps = 0;
  const Hierarchy expected = coarsen(a, {.coarsest_rows = 4, .tamper = [&](std::span<double>) { ++steps; }});
  REQUIRE(steps >= 11);

  constexpr double infinity = std::numeric_limits<double>::infinity();
  for (int step = 0; step < steps; ++step) {
    for (const double error : {1e-7, -1.0, 1e300, infinity, std::numeric_limits<double>::quiet_NaN()}) {
      CAPTURE(step, error);
      const auto struck = [&](int times, bool checking) {
        int call = 0;
        const auto tamper = [&](std::span<double> values) {
          if (call >= step && call < step + times) values[engine() % values.size()] += error;
          ++call;
        };
        return coarsen(a, {.coarsest_rows = 4, .max_retries = 2, .checking = checking, .tamper = tamper});
      };
      const Hierarchy corrected = struck(2, true);
      CHECK((corrected.faults == 2 && !corrected.failed && same_bits(corrected, expected)));
      const Hierarchy lost = struck(3, true);
      CHECK((lost.faults == 2 && lost.failed));
      CHECK(struck(1, false).faults == 0);
    }
  }
}

TEST_CASE("AMG's set-up protects small rows as well as large ones", "[amg]") {
  Entries entries{40};
  for (Index i = 1; i < 40; ++i) entries.connect(i, i - 1, std::pow(1e-4, i));
  entries.add(0, 0, 1e-4);
  const Sparse a = entries.matrix();
  int steps = 0;
  const Hierarchy expected = coarsen(a, {.coarsest_rows = 39, .tamper = [&](std::span<double>) { ++steps; }});
  REQUIRE(expected.levels.size() == 1);
  for (int step = 0; step < steps; ++step) {
    CAPTURE(step);
    int call = 0;
    const auto tamper = [&](std::span<double> values) { values.back() *= call++ == step ? 1 + 1e-9 : 1; };
    const Hierarchy hierarchy = coarsen(a, {.coarsest_rows = 39, .tamper = tamper});
    CHECK((hierarchy.faults == 1 && same_bits(hierarchy, expected)));
  }
}

}  // namespace
}  // namespace checkmat::test::amg_setup
