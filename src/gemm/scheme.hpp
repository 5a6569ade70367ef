#pragma once

#include <cstddef>
#include <cstdint>

#include "gemm/problem.hpp"
#include "gemm/sums.hpp"

namespace checkmat::detail {

/// What a back end says about its costs.
struct GemmCosts {
  Size workers = 1;        ///< that compute tiles side by side
  bool has_tiles = true;   ///< otherwise every thread computes its own elements
  double twice_up_to = 0;  ///< multiply-adds in whole tiles, below which checksums take longer than they save
  Size narrowest = 0;      ///< the fewest columns that are worth folding into 31
  double spare_bytes = 0;  ///< of workspace that any product may take
};

/// How a product is checked, and the workspace that takes. It depends on the shape and the back end alone.
struct Scheme {
  bool checksums = false;
  bool transposed = false;  ///< the checksums run down the columns of the result
  bool by_element = false;

  /// Checksums that would take too much room are formed for one part of the result at a time. This leads from
  /// one part to the next, along one dimension; it is zero if there is one part.
  Place step{};
  Size parts = 1;

  Size scratch_bytes = 0;  ///< for the checksums, and then for the partial sums of `slots` tiles
  Size slots = 0;
  Size level_words = 0;
  Size queued_tiles = 0;

  /// Checksums, if they cost less than computing twice and fit into 5% of the operands' size.
  [[nodiscard]] static Scheme of(const Problem& problem, GemmCheck check, const GemmCosts& costs);

  /// Of a problem that is already transposed if need be. The first is the largest.
  [[nodiscard]] Problem part(const Problem& problem, Size index) const;
};

/// Lays the checksums of a product out in `scratch`, and returns the bytes that they take. `scratch` may be
/// null.
Size place_sums(const Problem& problem, std::byte* scratch, std::uint32_t* levels, Sums& sums);

}  // namespace checkmat::detail
