#pragma once

#include "cholesky/ordering/graph.hpp"
#include "cholesky/ordering/workers.hpp"

namespace checkmat::detail::ordering {

inline constexpr Index dense_row = -1;

struct Compression {
  Graph graph;
  std::span<Index> images;  ///< the vertex of each row, or `dense_row`
};

/// The graph of a pattern, with one vertex for each set of equal rows, and none for a row so long that it is
/// best eliminated last.
[[nodiscard]] Compression compress(Workers& workers, Scratch& scratch, std::span<const Index> offsets,
                                   std::span<const Index> columns);

}  // namespace checkmat::detail::ordering
