#pragma once

// Where panels and updates lie. Both share one array, the store. Panels fill it from the beginning, stage by
// stage. An update lives from its own stage to the end of the next, where later panels will go or beyond
// them.

#include <cstdint>
#include <span>
#include <vector>

#include "cholesky/analysis/tree.hpp"

namespace checkmat::detail {

/// How a back end wants its fronts.
struct FrontPolicy {
  Index small_rows = 0;    ///< a front of at most so many rows is small,
  Index small_crowd = 0;   ///< if its stage has so many of them, or nothing else
  Index large_pivots = 0;  ///< any other is large with at least so many pivots
  Index large_rows = 0;    ///< and so many rows, and otherwise tiled
  std::uint8_t tiled_strip_bits = 30;
  std::uint8_t large_strip_bits = 30;
};

/// The lengths of the arrays that hold a factor. They are known before any of them is made.
struct StoreLayout {
  std::vector<Size> updates;  ///< where each front's update begins in the store
  Size panels = 0;            ///< where the last panel ends
  Size store = 0;
  Size rows = 0;  ///< of FrontTables::rows
  Size cuts = 0;
  Size tiles = 0;  ///< panel tiles; past 2³¹ − 1, Front::tiles is meaningless
};

/// Fills in the rest of each Front. What is padded begins at a multiple of four elements.
[[nodiscard]] StoreLayout lay_out(Tree& tree, const FrontPolicy& policy);

/// Places the updates of the fronts that `chosen` marks in a workspace of their own, and returns its length.
/// The other elements of `updates` are left as they are.
[[nodiscard]] Size lay_out_updates(const Tree& tree, std::span<const std::uint8_t> chosen,
                                   std::span<Size> updates);

}  // namespace checkmat::detail
