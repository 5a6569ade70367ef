#pragma once

#include "cholesky/ordering/graph.hpp"

namespace checkmat::detail::ordering {

inline constexpr Index unreached = -1;

/// Breadth-first search over the vertices whose depth is `unreached`. Sets their depths, lists them in
/// `queue` and returns how many there are.
inline Index search(const Graph& graph, Index root, std::span<Index> depths, std::span<Index> queue) {
  Index count = 0;
  queue[count++] = root;
  depths[root] = 0;
  for (Index head = 0; head < count; ++head) {
    // On a large graph each vertex misses the cache, first for the place of its row and then for the row.
    if (head + 16 < count) {
      __builtin_prefetch(graph.starts.data() + queue[head + 16]);
      __builtin_prefetch(graph.ends.data() + queue[head + 16]);
      __builtin_prefetch(graph.targets.data() + graph.starts[queue[head + 8]]);
    }
    const Index v = queue[head];
    const Index depth = depths[v] + 1;
    for (const Index u : graph.neighbours(v)) {
      if (depths[u] != unreached) continue;
      depths[u] = depth;
      queue[count++] = u;
    }
  }
  return count;
}

}  // namespace checkmat::detail::ordering
