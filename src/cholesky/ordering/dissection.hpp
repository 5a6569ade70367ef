#pragma once

#include <span>
#include <vector>

#include <checkmat/core/types.hpp>

namespace checkmat::detail {

/// The vertices of a graph in an order of elimination that makes little fill. The graph is a symmetric CSR
/// pattern with ascending columns and a full diagonal. The order depends on the graph alone.
[[nodiscard]] std::vector<Index> nested_dissection(std::span<const Index> offsets,
                                                   std::span<const Index> columns, int threads);

}  // namespace checkmat::detail
