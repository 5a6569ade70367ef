// Multilevel bisection: coarsen the graph, cut the coarsest, and refine the cut on each finer graph. That
// competes with the levels of breadth-first searches of the graph itself, and the cheapest cut wins.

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

constexpr Index coarsest_size = 150;
constexpr Index shuffled_size = 100'000;  // above it, a random matching misses the cache and gains nothing

// NOLINTBEGIN(misc-no-recursion): each coarse graph is at least a tenth smaller
/// Coarsens to `size` vertices, or as far as it goes, and refines the cut that start(coarsest, blank) makes.
/// It matches in random order if it has a generator.
void multilevel(Workers& workers, const Graph& graph, Index size, Random* random, Cut& cut,
                const std::invocable<const Graph&, Cut&> auto& start) {
  if (graph.size() > size) {
    Scratch scratch{workers};
    const auto [coarse, images] =
        coarsen(workers, scratch, graph, graph.size() < shuffled_size ? random : nullptr);
    Cut rough = blank_cut(scratch, coarse);
    if (coarse.size() < graph.size() - graph.size() / 10)
      multilevel(workers, coarse, size, random, rough, start);
    if (rough.divides()) {
      for (Index v = 0; v < graph.size(); ++v) cut.sides[v] = rough.sides[images[v]];
      cut.loads = rough.loads;
      refine(workers, graph, cut);
      return;
    }
  }
  start(graph, cut);
}
// NOLINTEND(misc-no-recursion)

void cut_once(Workers& workers, const Graph& graph, bool shuffle, Random random, Cut& cut) {
  multilevel(workers, graph, coarsest_size, shuffle ? &random : nullptr, cut,
             [&](const Graph& coarsest, Cut& rough) {
               cut_by_levels(workers, coarsest, random.below(coarsest.size()), 3, rough);
             });
}

/// Three attempts share the fine levels, where most of the work is.
void cut_thrice(Workers& workers, const Graph& graph, bool shuffle, Random random, Cut& cut) {
  const Index fork = std::max(graph.size() / 16, coarsest_size);
  multilevel(workers, graph, fork, shuffle ? &random : nullptr, cut, [&](const Graph& coarse, Cut& rough) {
    const std::uint64_t seed = random.next();
    best_of(workers, coarse, 3, rough,
            [&](int i, Cut& trial) { cut_once(workers, coarse, shuffle || i > 0, Random{seed + i}, trial); });
  });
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

Cut bisect(Workers& workers, Scratch& scratch, const Graph& graph, bool thorough, Random random) {
  Cut cut = blank_cut(scratch, graph);
  const Index rim = cut_components(workers, graph, cut);
  if (rim == unreached) return cut;
  const std::uint64_t seed = random.next();
  const bool large = thorough || graph.size() > 2000;
  const int attempts = thorough ? 3 : graph.size() > 200 ? 2 : 1;
  best_of(workers, graph, attempts, cut, [&](int i, Cut& trial) {
    if (i == 0) {
      cut_by_levels(workers, graph, rim, large ? 3 : 2, trial);
    } else if (large) {
      cut_thrice(workers, graph, i == 2, Random{seed + i}, trial);
    } else {
      cut_once(workers, graph, false, Random{seed + i}, trial);
    }
  });
  return cut;
}

}  // namespace checkmat::detail::ordering
