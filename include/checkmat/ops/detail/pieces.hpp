#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <checkmat/formats/detail/tails.hpp>

namespace checkmat::detail {

/// The host's copy of what Tails points to.
struct PieceTable {
  std::vector<Piece> pieces;
  std::vector<std::uint32_t> split;
  PieceBins bins;
  std::uint32_t parts = 0;
  std::uint32_t wide_count = 0;
};

/// Cuts tails into binned pieces, and gives each tail its `first_part`.
[[nodiscard]] PieceTable cut_into_pieces(std::span<Tail> tails);

}  // namespace checkmat::detail
