#pragma once

#include <span>
#include <vector>

#include "solvers/amg/strength.hpp"

namespace checkmat::detail::amg {

/// Disjoint sets of at least two nodes.
struct Aggregates {
  std::vector<Index> offsets{0};
  Unfilled<Index> nodes;  ///< ascending in each set

  [[nodiscard]] Index count() const { return static_cast<Index>(offsets.size() - 1); }
  [[nodiscard]] std::span<const Index> members(Index set) const {
    return {nodes.data() + offsets[set], nodes.data() + offsets[set + 1]};
  }
};

/// Greedy and serial, in the order of the nodes, which keeps a regular mesh regular. A node with no strong
/// connection is in no set, unless it is strong for another.
[[nodiscard]] Aggregates aggregate(const Matrix& graph, std::span<const Grade> grades, int threads);

}  // namespace checkmat::detail::amg
