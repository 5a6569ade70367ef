#pragma once

#include <vector>

#include "cholesky/analysis/elimination.hpp"

namespace checkmat::detail {

struct Supernode {
  Index pivots = 0;
  Index below = 0;
  Index parent = -1;
};

/// Connected parts of the elimination tree, in postorder. The columns of one need not be consecutive.
struct Supernodes {
  std::vector<Supernode> nodes;
  std::vector<Index> of_column;
};

/// Joins the columns that have the same rows, and then merges children into their parents where the zeros
/// that this stores cost less than the front that it saves.
[[nodiscard]] Supernodes find_supernodes(const Elimination& tree, int threads);

}  // namespace checkmat::detail
