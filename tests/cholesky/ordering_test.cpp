#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdlib>
#include <new>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "cholesky/ordering/dissection.hpp"
#include "cholesky/ordering/workers.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

using Edges = std::vector<std::pair<Index, Index>>;
using Order = std::vector<Index>;

struct Adjacency {
  std::vector<Index> offsets{0};
  std::vector<Index> columns;

  Adjacency(Index n, const Edges& edges) {
    std::vector<std::vector<Index>> rows(n);
    for (Index v = 0; v < n; ++v) rows[v].push_back(v);
    for (const auto& [u, v] : edges) {
      rows[u].push_back(v);
      rows[v].push_back(u);
    }
    for (std::vector<Index>& row : rows) {
      std::sort(row.begin(), row.end());
      columns.insert(columns.end(), row.begin(), std::unique(row.begin(), row.end()));
      offsets.push_back(static_cast<Index>(columns.size()));
    }
  }

  [[nodiscard]] Index size() const { return static_cast<Index>(offsets.size() - 1); }
};

Order natural_order(Index n) {
  Order order(n);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

/// The dissection, which must be a permutation.
Order dissect(const Adjacency& graph, int threads = 2) {
  const Order order = detail::nested_dissection(graph.offsets, graph.columns, threads);
  Order sorted = order;
  std::sort(sorted.begin(), sorted.end());
  const bool is_permutation = sorted == natural_order(graph.size());
  REQUIRE(is_permutation);
  return order;
}

struct Fill {
  Size nonzeros = 0;
  Index height = 0;  // of the elimination tree
};

/// Visits every entry of L: row i has the paths up the elimination tree from the entries of row i of A.
Fill fill_of(const Adjacency& graph, const Order& order) {
  const Index n = graph.size();
  std::vector<Index> position(n), parent(n, -1), visitor(n, -1), height(n, 1);
  for (Index i = 0; i < n; ++i) position[order[i]] = i;
  Fill fill{n};
  for (Index i = 0; i < n; ++i) {
    for (Index e = graph.offsets[order[i]]; e < graph.offsets[order[i] + 1]; ++e) {
      for (Index j = position[graph.columns[e]]; j < i && visitor[j] != i; j = parent[j]) {
        visitor[j] = i;
        ++fill.nonzeros;
        if (parent[j] < 0) parent[j] = i;
        height[i] = std::max(height[i], height[j] + 1);
      }
    }
    fill.height = std::max(fill.height, height[i]);
  }
  return fill;
}

Fill dissected_fill(const Adjacency& graph) { return fill_of(graph, dissect(graph)); }

/// A grid with `unknowns` rows a node. A node touches those that differ by one in up to `reach` coordinates.
Adjacency grid(Index side, Index layers, int reach, Index unknowns = 1) {
  Edges edges;
  const Index nodes = side * side * layers;
  for (Index node = 0; node < nodes; ++node) {
    for (int step = 0; step < 14; ++step) {
      const int dx = step % 3 - 1, dy = step / 3 % 3 - 1, dz = step / 9 - 1;
      const Index x = node % side + dx, y = node / side % side + dy, z = node / side / side + dz;
      if (dx * dx + dy * dy + dz * dz > reach || std::min({x, y, z}) < 0 || std::max(x, y) >= side) continue;
      for (Index k = 0; k < unknowns * unknowns; ++k)
        edges.emplace_back(node * unknowns + k / unknowns,
                           ((z * side + y) * side + x) * unknowns + k % unknowns);
    }
  }
  return {nodes * unknowns, edges};
}

Index below(std::mt19937& engine, std::size_t n) { return static_cast<Index>(engine() % n); }

Adjacency shuffled(const Adjacency& graph) {
  std::mt19937 engine{1};
  Order names = natural_order(graph.size());
  for (Index v = 1; v < graph.size(); ++v) std::swap(names[v], names[below(engine, v + 1)]);
  Edges edges;
  for (Index v = 0; v < graph.size(); ++v)
    for (Index e = graph.offsets[v]; graph.columns[e] < v; ++e)
      edges.emplace_back(names[v], names[graph.columns[e]]);
  return {graph.size(), edges};
}

/// Each vertex joins `links` earlier ones, drawn by their degree.
Adjacency power_law(Index n, int links) {
  std::mt19937 engine{2};
  Edges edges{{0, 1}};
  for (Index v = 2; v < n; ++v) {
    for (int link = 0; link < links; ++link) {
      const auto [a, b] = edges[below(engine, edges.size())];
      edges.emplace_back(v, below(engine, 2) == 0 ? a : b);
    }
  }
  return {n, edges};
}

/// Joins each vertex v but the first to neighbour(v).
Adjacency linked(Index n, const std::invocable<Index> auto& neighbour) {
  Edges edges;
  for (Index v = 1; v < n; ++v) edges.emplace_back(v, neighbour(v));
  return {n, edges};
}

TEST_CASE("ordering: any graph gets a permutation", "[cholesky]") {
  CHECK(dissect({0, {}}).empty());
  CHECK(dissect({1, {}}) == Order{0});
  std::mt19937 engine{3};
  for (int trial = 0; trial < 100; ++trial) {
    CAPTURE(trial);
    const Index nodes = 1 + below(engine, trial % 4 == 0 ? 20 : 500);
    const Index twins = 1 + trial % 2;
    const Index band = 1 + below(engine, nodes);
    Edges edges;
    for (Index count = below(engine, std::size_t{1} * nodes << trial % 5); count > 0; --count) {
      const Index u = below(engine, trial % 7 == 0 ? (nodes + 49) / 50 : nodes);
      const Index v = (u + below(engine, band)) % nodes;
      for (Index k = 0; k < twins * twins; ++k) {
        edges.emplace_back(u + k / twins * nodes, v + k % twins * nodes);
        edges.emplace_back(u, u + k % twins * nodes);
      }
    }
    dissect({nodes * twins, edges});
  }
}

TEST_CASE("ordering: the number of threads does not change the order", "[cholesky]") {
  // The first has enough edges for the loops within one bisection to be shared.
  for (const Adjacency& graph : {grid(22, 22, 3), shuffled(grid(60, 1, 1)), power_law(4000, 2)}) {
    const bool same = dissect(graph, 1) == dissect(graph, 16);
    CHECK(same);
  }
}

TEST_CASE("ordering: the caller's rand() sequence is unchanged", "[cholesky]") {
  // NOLINTBEGIN(misc-predictable-rand)
  std::srand(7);
  const std::vector<int> expected{std::rand(), std::rand()};
  std::srand(7);
  const int first = std::rand();
  dissect(grid(50, 1, 1));
  CHECK(std::vector<int>{first, std::rand()} == expected);
  // NOLINTEND(misc-predictable-rand)
}

TEST_CASE("ordering: meshes get no more fill than METIS gives them", "[cholesky]") {
  // The bounds are nnz(L) after METIS_NodeND of METIS 5.1.0.
  CHECK(dissected_fill(grid(80, 1, 1)).nonzeros <= 122'669);
  CHECK(dissected_fill(grid(16, 16, 1)).nonzeros <= 262'798);
  CHECK(dissected_fill(shuffled(grid(16, 16, 1))).nonzeros <= 262'798);
  CHECK(dissected_fill(grid(14, 14, 3)).nonzeros <= 286'245);
}

TEST_CASE("ordering: the unknowns of a node stay together", "[cholesky]") {
  const Order order = dissect(grid(8, 8, 3, 3));
  Index apart = 0;
  for (std::size_t i = 0; i < order.size(); ++i)
    apart += static_cast<Index>(order[i] / 3 != order[i - i % 3] / 3);
  CHECK(apart == 0);
}

TEST_CASE("ordering: diagonals, small components and stars get no fill", "[cholesky]") {
  constexpr Index n = 30'000;
  CHECK(dissect({n, {}}) == natural_order(n));
  CHECK(dissected_fill(linked(n, [](Index v) { return v - v % 3; })).nonzeros == n + n / 3 * 2);
  CHECK(dissected_fill(linked(n, [](Index) { return 0; })).nonzeros == 2 * n - 1);
  // These hubs are too small to count as dense rows.
  CHECK(dissected_fill(linked(n, [](Index v) { return v - v % 1000; })).nonzeros == 2 * n - n / 1000);
}

TEST_CASE("ordering: the dense rows of an arrow come last", "[cholesky]") {
  constexpr Index n = 3000;
  Edges edges;
  for (Index v = 2; v < n; ++v) edges.insert(edges.end(), {{v, v - 1}, {v, 0}, {v - v % 2, 1}});
  const Order order = dissect({n, edges});
  CHECK(Order(order.end() - 2, order.end()) == Order{0, 1});
}

TEST_CASE("ordering: paths and trees get little fill and a shallow tree", "[cholesky]") {
  constexpr Index n = 20'000;
  for (const Adjacency& graph : {linked(n, [](Index v) { return v - 1; }), power_law(n, 1)}) {
    const Fill fill = dissected_fill(graph);
    CHECK(fill.nonzeros <= Size{3} * n);
    CHECK(fill.height <= 150);
  }
}

TEST_CASE("ordering: graphs without a small separator are ordered", "[cholesky]") {
  constexpr Index n = 300;
  Edges clique, nested, unmatched;
  for (Index v = 0; v < n; ++v) {
    for (Index u = 0; u < v; ++u) {
      clique.emplace_back(u, v);
      if (u + v < n) nested.emplace_back(u, v);
      if (u / 2 != v / 2) unmatched.emplace_back(u, v);
    }
  }
  CHECK(dissect({n, clique}) == natural_order(n));
  // It is chordal, so the best order has no fill. The natural one doubles the entries.
  CHECK(dissected_fill({n, nested}).nonzeros <= std::ssize(nested) * 5 / 4);
  CHECK(dissected_fill({n, unmatched}).nonzeros == n + std::ssize(clique) - 1);

  const Adjacency hubs = power_law(2000, 2);
  CHECK(dissected_fill(hubs).nonzeros < fill_of(hubs, natural_order(hubs.size())).nonzeros / 10);
}

TEST_CASE("ordering: an exception in a task reaches the caller", "[cholesky]") {
  constexpr Size much_work = Size{1} << 30;
  detail::ordering::Workers workers{GENERATE(1, 4)};
  std::atomic<bool> went_on = false;
  const auto nested_tasks = [&] {
    workers.each(4, much_work, [&](int outer) {
      workers.each(4, much_work, [&](int inner) {
        if (outer == 2 && inner == 1) throw std::bad_alloc{};
      });
    });
    went_on = true;
  };
  CHECK_THROWS_AS(workers.run(nested_tasks), std::bad_alloc);
  CHECK_FALSE(went_on);
}

}  // namespace
}  // namespace checkmat::test
