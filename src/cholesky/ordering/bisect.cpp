// Multilevel bisection: coarsen the graph, cut the coarsest, and refine the cut on each finer graph.

#include "cholesky/ordering/coarsen.hpp"
#include "cholesky/ordering/cut.hpp"
#include "cholesky/ordering/search.hpp"

namespace checkmat::detail::ordering {
namespace {

/// Improves a blank cut with the best of what attempt(i, blank) makes of `count` others.
void best_of(Workers& workers, const Graph& graph, int count, Cut& cut,
             const std::invocable<int, Cut&> auto& attempt) {
  Scratch scratch{workers};
  const std::span<Cut> cuts = scratch.take<Cut>(count);
  for (Cut& each : cuts) each = blank_cut(scratch, graph);
  workers.each(count, Size{graph.edges} * count, [&](int i) { attempt(i, cuts[i]); });
  for (const Cut& each : cuts) cut.keep_better(each);
}

/// Above `fork` vertices there is one sequence of coarse graphs, and below it `branches` random ones.
void multilevel(Workers& workers, const Graph& graph, Index fork, int branches, bool shuffle, Random random,
                Cut& cut) {
  if (branches > 1 && graph.size() <= fork) {
    const std::uint64_t seed = random.next();
    best_of(workers, graph, branches, cut, [&](int i, Cut& branch) {
      multilevel(workers, graph, 0, 1, shuffle || i > 0, Random{seed + i}, branch);
    });
    return;
  }
  if (graph.size() > 100) {
    Scratch scratch{workers};
    const auto [coarse, images] = coarsen(workers, scratch, graph, shuffle ? &random : nullptr);
    if (coarse.size() < graph.size() - graph.size() / 10) {
      Cut rough = blank_cut(scratch, coarse);
      multilevel(workers, coarse, fork, branches, shuffle, random, rough);
      if (rough.loads[left] > 0) {
        for (Index v = 0; v < graph.size(); ++v) cut.sides[v] = rough.sides[images[v]];
        cut.loads = rough.loads;
        refine(workers, graph, cut);
        return;
      }
    }
  }
  cut_by_levels(workers, graph, random.below(graph.size()), 4, random, cut);
}

/// If the graph is not connected, shares its components between the halves and returns `unreached`. Otherwise
/// returns a vertex on its rim.
Index cut_components(Workers& workers, const Graph& graph, Cut& cut) {
  Scratch scratch{workers};
  const Index n = graph.size();
  const std::span<Index> depths = scratch.filled(n, unreached);
  const std::span<Index> queue = scratch.take(n);
  Index count = search(graph, 0, depths, queue);
  if (count == n) return queue.back();

  cut.loads = {};
  for (Index root = 0; root < n; ++root) {
    if (root > 0 && depths[root] != unreached) continue;
    if (root > 0) count = search(graph, root, depths, queue);
    Index weight = 0;
    for (const Index v : queue.first(count)) weight += graph.weights[v];
    // One that outweighs all others together ends up alone.
    const Side side = cut.loads[left] + weight <= graph.weight / 2 ? left : right;
    for (const Index v : queue.first(count)) cut.sides[v] = side;
    cut.loads[side] += weight;
  }
  return unreached;
}

}  // namespace

Cut bisect(Workers& workers, Scratch& scratch, const Graph& graph, Random random) {
  Cut cut = blank_cut(scratch, graph);
  const Index rim = cut_components(workers, graph, cut);
  if (rim == unreached) return cut;
  const std::uint64_t seed = random.next();
  const bool large = graph.size() > 2000;
  best_of(workers, graph, large ? 2 : 2, cut, [&](int i, Cut& trial) {
    if (i == 0) {
      cut_by_levels(workers, graph, rim, large ? 4 : 2, Random{seed}, trial);
    } else {
      multilevel(workers, graph, graph.size() / 16, large ? 4 : 1, i > 1, Random{seed + i}, trial);
    }
  });
  return cut;
}

}  // namespace checkmat::detail::ordering
