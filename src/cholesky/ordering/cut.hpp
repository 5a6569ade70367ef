#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "cholesky/ordering/graph.hpp"
#include "cholesky/ordering/workers.hpp"

namespace checkmat::detail::ordering {

/// Where a vertex lies. No edge joins the left and the right.
enum Side : std::uint8_t { left, right, separator };

[[nodiscard]] constexpr Side opposite(Side side) { return side == left ? right : left; }

/// The weight of each Side.
using Loads = std::array<Index, 3>;

/// What bisection minimises: the separator's weight, raised for uneven halves. It is huge if one is empty.
[[nodiscard]] inline double cost(const Loads& loads) {
  if (loads[left] == 0 || loads[right] == 0) return 1e300;
  const double a = loads[left];
  const double b = loads[right];
  const double s = loads[separator];
  // 1 + skew = (a + b)² / 4ab. The square of the skew keeps the tree from growing tall.
  const double skew = (a - b) * (a - b) / (4 * a * b);
  return s / (a + b) * (1 + skew * (1 + 0.1 * skew));
}

struct Cut {
  std::span<Side> sides;
  Loads loads{};

  [[nodiscard]] bool divides() const { return loads[left] > 0 && loads[right] > 0; }

  void keep_better(const Cut& other) {
    if (cost(other.loads) >= cost(loads)) return;
    std::copy(other.sides.begin(), other.sides.end(), sides.begin());
    loads = other.loads;
  }
};

/// A cut with every vertex in the separator, which any true cut beats.
[[nodiscard]] inline Cut blank_cut(Scratch& scratch, const Graph& graph) {
  return {scratch.filled<Side>(graph.size(), separator), {0, 0, graph.weight}};
}

/// Lowers the cost of a cut by moving vertices out of its separator.
void refine(Workers& workers, const Graph& graph, Cut& cut);

/// Improves a blank cut of a connected graph with the best level of breadth-first searches, the first of them
/// from `root`, and each other from the vertex farthest from the earlier roots.
void cut_by_levels(Workers& workers, const Graph& graph, Index root, int searches, Cut& cut);

/// Cuts a graph between its components, or else finds a small separator. A graph that has none, such as a
/// clique, leaves a half empty. `thorough` doubles the work, for a separator that decides much of the fill.
[[nodiscard]] Cut bisect(Workers& workers, Scratch& scratch, const Graph& graph, bool thorough,
                         Random random);

}  // namespace checkmat::detail::ordering
