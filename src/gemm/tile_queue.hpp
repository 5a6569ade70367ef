#pragma once

#include <cstdint>

#include <checkmat/core/detail/team.hpp>

#include "gemm/code.hpp"
#include "gemm/verdict.hpp"

namespace checkmat::detail {

/// The tiles of a product, numbered along its rows, and a queue of those to compute again.
///
/// Positions in the queue count on from product to product, so nothing has to be cleared: a tile's mark is
/// 1 + the position at which the round began in which it was last queued.
struct TileQueue {
  Size down = 0;
  Size across = 0;
  Size count = 0;
  std::uint64_t* marks = nullptr;  ///< one for each tile
  std::uint32_t* ring = nullptr;   ///< two for each tile: this round's, and the next one's
  std::uint64_t* tail = nullptr;

  void cover(const Problem& problem) {
    down = divide_up(problem.m, tile_rows);
    across = divide_up(problem.n, tile_cols);
    count = down * across * problem.batches;
  }

  [[nodiscard]] static TileQueue of(const Problem& problem) {
    TileQueue queue;
    queue.cover(problem);
    return queue;
  }

  /// Without a queue, each round takes all tiles.
  [[nodiscard]] CHECKMAT_SHARED explicit operator bool() const { return ring != nullptr; }

  [[nodiscard]] CHECKMAT_SHARED Size tile_of(Place place) const {
    return (place.batch * down + place.row / tile_rows) * across + place.col / tile_cols;
  }

  [[nodiscard]] CHECKMAT_SHARED Place corner(Size tile) const {
    const auto strip = static_cast<std::uint32_t>(tile) / static_cast<std::uint32_t>(across);
    const std::uint32_t batch = strip / static_cast<std::uint32_t>(down);
    return {(strip - batch * down) * tile_rows, (tile - strip * across) * tile_cols, batch};
  }

  /// Queues `width` tiles that lie side by side, once in the round that began at position `round`. Within a
  /// round such strips must be equal or disjoint, since the mark of the first tile stands for all. Returns
  /// how many it queued.
  [[nodiscard]] CHECKMAT_SHARED Size push(Team auto& team, Size first, Size width,
                                          std::uint64_t round) const {
    if (!team.raise(marks + first, round + 1)) return 0;
    std::uint64_t next = slot(team.atomic_add(tail, static_cast<std::uint64_t>(width)));
    CHECKMAT_NO_UNROLL
    for (Size tile = first; tile < first + width; ++tile) {
      ring[next] = static_cast<std::uint32_t>(tile);
      next = next + 1 == static_cast<std::uint64_t>(2 * count) ? 0 : next + 1;
    }
    return width;
  }

  [[nodiscard]] CHECKMAT_SHARED Size at(std::uint64_t position) const { return ring[slot(position)]; }

 private:
  [[nodiscard]] CHECKMAT_SHARED std::uint64_t slot(std::uint64_t position) const {
    return position % static_cast<std::uint64_t>(2 * count);
  }
};

}  // namespace checkmat::detail
