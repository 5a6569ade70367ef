#pragma once

// A bad pivot is the matrix's fault only if there is a vector x with xᵀ·A·x ≤ 0. The part of the factor that
// was computed suggests one, and the host tests it against the matrix itself.

#include <span>
#include <vector>

#include "cholesky/structure.hpp"

namespace checkmat::detail {

template <Real T>
struct PartialFactor {
  std::span<const T> values;
  std::span<const Index> exponents;
  StoreReader<T> read;

  [[nodiscard]] std::vector<T> panel(const Front& front) const {
    return read(front.panel, front.panel_size());
  }
};

/// Whether the bad pivot or update in a front's row shows, up to rounding, that the matrix is not positive
/// definite. It reads the panels of the front's subtree.
template <Real T>
[[nodiscard]] bool proves_indefinite(const Structure& structure, const PartialFactor<T>& factor, Index front,
                                     Index row);

}  // namespace checkmat::detail
