#pragma once

#include <vector>

#include "cholesky/analysis/layout.hpp"

namespace checkmat::detail {

/// What goes into each front: the arrays of FrontTables. Of an entry and its mirror image, it takes the one
/// in the row that is eliminated first, and leaves it out if that has no source.
struct FrontAssembly {
  std::vector<Index> rows;
  std::vector<Cut> cuts;
  std::vector<Index> tile_entries;
  std::vector<FrontEntry> entries;
};

[[nodiscard]] FrontAssembly make_assembly(const Pattern& pattern, const Tree& tree, const StoreLayout& layout,
                                          int threads);

}  // namespace checkmat::detail
