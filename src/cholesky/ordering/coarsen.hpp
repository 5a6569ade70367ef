#pragma once

#include "cholesky/ordering/graph.hpp"
#include "cholesky/ordering/workers.hpp"

namespace checkmat::detail::ordering {

struct Coarsening {
  Graph graph;
  std::span<Index> images;  ///< the coarse vertex of each fine one
};

/// Merges pairs of vertices of a connected graph along its strongest edges. Without a generator they choose
/// in the order of their numbers, which is kind to the cache and keeps a regular mesh regular.
[[nodiscard]] Coarsening coarsen(Workers& workers, Scratch& scratch, const Graph& fine, Random* random);

}  // namespace checkmat::detail::ordering
