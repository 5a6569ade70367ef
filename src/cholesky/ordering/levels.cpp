// Each level of a breadth-first search is a separator. On a mesh of 5- or 7-point stencils the levels are
// diagonal planes, which have fewer vertices than any that coarsening preserves.

#include <utility>

#include "cholesky/ordering/cut.hpp"
#include "cholesky/ordering/search.hpp"

namespace checkmat::detail::ordering {

void cut_by_levels(Workers& workers, const Graph& graph, Index root, int searches, Random random, Cut& cut) {
  Scratch scratch{workers};
  const Index n = graph.size();
  const std::span<Index> depths = scratch.take(n);
  const std::span<Index> queue = scratch.take(n);
  const std::span<Index> nearest = scratch.filled(searches > 1 ? n : 0, n);  // the distance to any root
  Cut trial{scratch.take<Side>(n)};
  for (int round = 0; round < searches; ++round) {
    std::fill(depths.begin(), depths.end(), unreached);
    search(graph, root, depths, queue);
    Loads loads{0, 0, graph.weight};
    loads[right] = graph.weight;
    trial.loads = {0, 0, graph.weight};
    Index level = 0;
    loads[separator] = 0;
    for (Index i = 0, depth = 0; i < n; ++depth) {
      loads[left] += std::exchange(loads[separator], 0);
      for (; i < n && depths[queue[i]] == depth; ++i) loads[separator] += graph.weights[queue[i]];
      loads[right] -= loads[separator];
      if (cost(loads) < cost(trial.loads)) {
        trial.loads = loads;
        level = depth;
      }
    }
    if (trial.loads[left] == 0)
      trial.loads = {0, graph.weights[root], 0},
      trial.loads = {0, graph.weight - graph.weights[root], graph.weights[root]};
    if (cost(trial.loads) <= 1.3 * cost(cut.loads)) {
      for (Index v = 0; v < n; ++v)
        trial.sides[v] = depths[v] < level ? left : depths[v] > level ? right : separator;
      refine(workers, graph, trial);
      cut.keep_better(trial);
    }
    if (round + 1 == searches) break;
    for (Index v = 0; v < n; ++v) nearest[v] = std::min(nearest[v], depths[v]);
    root = static_cast<Index>(std::max_element(nearest.begin(), nearest.end()) - nearest.begin());
  }
  (void)random;
}

}  // namespace checkmat::detail::ordering
