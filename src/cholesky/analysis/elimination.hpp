#pragma once

#include <vector>

#include "cholesky/analysis/pattern.hpp"

namespace checkmat::detail {

/// The elimination tree. Its columns are in postorder, and the last child of each has the largest subtree.
struct Elimination {
  std::vector<Index> order;   ///< the caller's row for each column
  std::vector<Index> parent;  ///< −1 for a root
  std::vector<Index> counts;  ///< the nonzeros in each column of L, with the diagonal
};

[[nodiscard]] Elimination eliminate(const Pattern& pattern, const std::vector<Index>& order, int threads);

}  // namespace checkmat::detail
