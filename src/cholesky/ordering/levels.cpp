// Each level of a breadth-first search is a separator. On a mesh of 5- or 7-point stencils the levels are
// diagonal planes, which have fewer vertices than any that coarsening preserves.

#include <utility>

#include "cholesky/ordering/cut.hpp"
#include "cholesky/ordering/search.hpp"

namespace checkmat::detail::ordering {
namespace {

/// A level that costs this many times the best cut so far seldom beats it after refinement.
constexpr double hopeless = 1.3;

struct Level {
  Index depth = 0;
  Loads loads{};
};

Level cheapest_level(Workers& workers, const Graph& graph, std::span<const Index> depths, Index last) {
  Scratch scratch{workers};
  const std::span<Index> weights = scratch.filled(last + 1, 0);
  for (Index v = 0; v < graph.size(); ++v) weights[depths[v]] += graph.weights[v];
  Level best;
  Loads loads{0, graph.weight, 0};
  for (Index depth = 0; depth <= last; ++depth) {
    loads[left] += std::exchange(loads[separator], weights[depth]);
    loads[right] -= loads[separator];
    if (depth == 0 || cost(loads) < cost(best.loads)) best = {depth, loads};
  }
  return best;
}

}  // namespace

void cut_by_levels(Workers& workers, const Graph& graph, Index root, int searches, Cut& cut) {
  Scratch scratch{workers};
  const Index n = graph.size();
  const std::span<Index> depths = scratch.take(n);
  const std::span<Index> queue = scratch.take(n);
  const std::span<Index> nearest = scratch.filled(n, n);  // the distance to any root so far
  const std::span<Side> sides = scratch.take<Side>(n);
  for (int round = 0; round < searches; ++round) {
    std::fill(depths.begin(), depths.end(), unreached);
    search(graph, root, depths, queue);
    const Level level = cheapest_level(workers, graph, depths, depths[queue.back()]);
    if (cost(level.loads) < hopeless * cost(cut.loads)) {
      for (Index v = 0; v < n; ++v)
        sides[v] = depths[v] < level.depth ? left : depths[v] > level.depth ? right : separator;
      Cut trial{sides, level.loads};
      refine(workers, graph, trial);
      cut.keep_better(trial);
    }
    for (Index v = 0; v < n; ++v) nearest[v] = std::min(nearest[v], depths[v]);
    root = static_cast<Index>(std::max_element(nearest.begin(), nearest.end()) - nearest.begin());
  }
}

}  // namespace checkmat::detail::ordering
