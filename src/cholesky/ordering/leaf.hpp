#pragma once

#include "cholesky/ordering/graph.hpp"
#include "cholesky/ordering/workers.hpp"

namespace checkmat::detail::ordering {

/// Puts some vertices of `whole` in a greedy order of elimination. All their other neighbours, the halo, are
/// eliminated later, and count towards the fill.
void order_leaf(Workers& workers, const Graph& whole, std::span<Index> vertices);

/// Eliminates the first order.size() vertices of `graph`, whose rows it overwrites, and lists them in
/// `order`.
void minimum_fill(Scratch& scratch, const Graph& graph, std::span<Index> order);

}  // namespace checkmat::detail::ordering
