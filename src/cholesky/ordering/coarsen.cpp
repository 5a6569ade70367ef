#include "cholesky/ordering/coarsen.hpp"

#include <numeric>
#include <utility>

namespace checkmat::detail::ordering {
namespace {

constexpr Index single = -1;

/// The single neighbour, no heavier than `room`, with the strongest edge for its weight.
Index best_mate(const Graph& graph, std::span<const Index> mates, Index v, Index room) {
  Index best = single;
  Size best_strength = 0;
  Size best_weight = 1;
  for (Index e = graph.starts[v]; e < graph.ends[v]; ++e) {
    const Index u = graph.targets[e];
    if (mates[u] != single || graph.weights[u] > room) continue;
    if (graph.strengths.empty()) return u;
    const Size weight = graph.weights[u];
    if (graph.strengths[e] * best_weight > best_strength * weight) {
      best = u;
      best_strength = graph.strengths[e];
      best_weight = weight;
    }
  }
  return best;
}

/// Around a hub few vertices find a mate. This pairs those that have their first neighbour in common.
void match_siblings(Scratch& scratch, const Graph& graph, Index heaviest, std::span<Index> mates) {
  const std::span<Index> waiting = scratch.filled(graph.size(), single);
  for (Index v = 0; v < graph.size(); ++v) {
    if (mates[v] != single || graph.degree(v) == 0 || graph.weights[v] > heaviest / 2) continue;
    Index& sibling = waiting[graph.neighbours(v).front()];
    if (sibling == single) {
      sibling = v;
    } else {
      mates[v] = std::exchange(sibling, single);
      mates[mates[v]] = v;
    }
  }
}

void match(Workers& workers, const Graph& graph, Random* random, std::span<Index> mates) {
  Scratch scratch{workers};
  const Index n = graph.size();
  const Index heaviest = graph.weight / 30;  // A heavier vertex would stand in the way of an even cut.
  const std::span<Index> turns = scratch.take(random ? n : 0);
  if (random) {  // The shuffle is local, for the sake of the cache.
    for (Index v = 0; v < n; ++v) {
      const Index other = v - random->below(std::min(v + 1, 4096));
      turns[v] = v;
      std::swap(turns[v], turns[other]);
    }
  }
  Index pairs = 0;
  for (Index turn = 0; turn < n; ++turn) {
    const Index v = random ? turns[turn] : turn;
    if (mates[v] != single) continue;
    mates[v] = best_mate(graph, mates, v, heaviest - graph.weights[v]);
    if (mates[v] == single) continue;
    mates[mates[v]] = v;
    ++pairs;
  }
  if (pairs < n / 4) match_siblings(scratch, graph, heaviest, mates);
}

/// Writes the coarse rows [first, last) one after another, from the start of the first. Returns their length.
Index contract(Workers& workers, const Graph& fine, std::span<const Index> leaders,
               std::span<const Index> mates, const Coarsening& result, Index first, Index last) {
  if (first == last) return 0;
  Scratch scratch{workers};
  const Graph coarse = result.graph;
  const std::span<Index> places = scratch.filled(coarse.size(), -1);  // of the latest edge to each vertex
  Index end = coarse.starts[first];
  for (Index c = first; c < last; ++c) {
    const Index start = coarse.starts[c] = end;
    for (const Index v : {leaders[c], mates[leaders[c]]}) {
      if (v == single) break;
      for (Index e = fine.starts[v], stop = fine.ends[v]; e < stop; ++e) {
        const Index target = result.images[fine.targets[e]];
        if (target == c) continue;
        const Index strength = fine.strengths.empty() ? 1 : fine.strengths[e];
        // Whether the edge is new is hard to predict, so both cases take the same steps.
        const Index place = std::max(places[target], -static_cast<Index>(places[target] < start) & end);
        coarse.targets[end] = target;
        coarse.strengths[end] = 0;
        coarse.strengths[place] += strength;
        places[target] = place;
        end += static_cast<Index>(place == end);
      }
    }
    coarse.ends[c] = end;
  }
  return end - coarse.starts[first];
}

}  // namespace

Coarsening coarsen(Workers& workers, Scratch& scratch, const Graph& fine, Random* random) {
  const std::span<Index> mates = scratch.filled(fine.size(), single);
  match(workers, fine, random, mates);

  const std::span<Index> images = scratch.take(fine.size());
  const std::span<Index> leaders = scratch.take(fine.size());
  Index size = 0;
  for (Index v = 0; v < fine.size(); ++v) {
    if (mates[v] != single && mates[v] < v) {
      images[v] = images[mates[v]];
    } else {
      leaders[size] = v;
      images[v] = size++;
    }
  }
  Coarsening result{{.starts = scratch.take(size),
                     .ends = scratch.take(size),
                     .targets = scratch.take(fine.edges),
                     .strengths = scratch.take(fine.edges),
                     .weights = scratch.take(size),
                     .weight = fine.weight},
                    images};
  for (Index c = 0, room = 0; c < size; ++c) {
    const Index v = leaders[c];
    const Index mate = mates[v];
    result.graph.starts[c] = room;
    result.graph.weights[c] = fine.weights[v] + (mate == single ? 0 : fine.weights[mate]);
    room += fine.degree(v) + (mate == single ? 0 : fine.degree(mate));
  }
  std::atomic<Index> edges = 0;
  workers.ranges(size, fine.edges, [&](Index first, Index last) {
    edges += contract(workers, fine, leaders, mates, result, first, last);
  });
  result.graph.edges = edges;
  return result;
}

}  // namespace checkmat::detail::ordering
