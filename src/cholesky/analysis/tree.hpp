#pragma once

#include <vector>

#include "cholesky/analysis/pattern.hpp"
#include "cholesky/front.hpp"

namespace checkmat::detail {

/// The supernodes of a factor. It takes time and memory in proportion to the matrix, however large the
/// factor.
struct Tree {
  std::vector<Index> permutation;  ///< the caller's rows in the order of elimination
  std::vector<Index> position;     ///< its inverse

  /// With `first`, `pivots`, `below`, `parent`, `first_child` and `children`. The columns of a subtree are
  /// consecutive, and end with those of its root.
  std::vector<Front> fronts;

  std::vector<Index> stages;  ///< the first front of each stage, and then the number of fronts
  Size nonzeros = 0;          ///< nnz(L)
  Size stored_nonzeros = 0;   ///< with the zeros of merged supernodes
  double flops = 0;           ///< the sum of the squares of the column counts
};

/// `order` is a valid permutation. The tree's own differs from it only in ways that keep the fill.
[[nodiscard]] Tree make_tree(const Pattern& pattern, const std::vector<Index>& order, int threads);

}  // namespace checkmat::detail
