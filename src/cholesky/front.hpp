#pragma once

// The multifrontal method's tables, as kernels see them. Rows and columns are in the order of elimination.
//
// A front is the dense symmetric matrix of one supernode: its `pivots` rows, and then the rows `below` them
// that its columns reach. It is the sum of the matrix's entries in the pivots' columns and of its children's
// updates. Eliminating the pivots leaves a panel of L, and an update for the parent:
//
//   front = panel·panelᵀ + [0 0; 0 update]
//
// Only lower triangles are ever read. What lies above them, and padding, may hold anything.

#include <bit>
#include <cstdint>

#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat::detail {

/// The pivots, and then the rows below, are each cut into tiles of so many rows.
inline constexpr Index front_tile = 64;

/// What factors a front.
enum class FrontKind : std::uint8_t {
  small,  ///< one thread, or one block in its shared memory; nothing is padded
  tiled,  ///< our own kernels
  large,  ///< the vendor's BLAS too
};

/// Fronts are numbered stage by stage. The roots are the last stage, and a front's children are consecutive
/// fronts of the stage before its own.
struct alignas(16) Front {
  Size panel = 0;   ///< where the panel begins in the store, column by column
  Size list = 0;    ///< where the numbers of the rows below begin in FrontTables::rows
  Size cuts = 0;    ///< where its Cuts begin: row_tiles() for each child in turn
  Index first = 0;  ///< its first column
  Index pivots = 0;
  Index below = 0;
  Index parent = -1;
  Index first_child = 0;
  Index children = 0;
  Index tiles = 0;  ///< the panel tiles of all earlier fronts
  FrontKind kind = FrontKind::small;
  std::uint8_t strip_bits = 30;  ///< the update is stored in strips of 2^strip_bits columns
  std::uint16_t unused = 0;
  Size unused_too = 0;

  [[nodiscard]] CHECKMAT_SHARED Index rows() const { return pivots + below; }
  [[nodiscard]] CHECKMAT_SHARED Index padded(Index n) const {
    return kind == FrontKind::small ? n : (n + 3) & ~3;
  }

  /// Row i of the front is row stored_row(i) of the panel.
  [[nodiscard]] CHECKMAT_SHARED Index stored_row(Index i) const {
    return i < pivots ? i : i - pivots + padded(pivots);
  }
  [[nodiscard]] CHECKMAT_SHARED Size leading() const { return padded(pivots) + padded(below); }
  [[nodiscard]] CHECKMAT_SHARED Size panel_size() const { return leading() * pivots; }

  /// A strip holds its columns from the row of its first column down.
  [[nodiscard]] CHECKMAT_SHARED Index strip_start(Index j) const { return j >> strip_bits << strip_bits; }
  [[nodiscard]] CHECKMAT_SHARED Size strip_leading(Index j) const { return padded(below) - strip_start(j); }

  /// Element (i, j) of the update is i + update_column(j) from its beginning, for i ≥ strip_start(j).
  [[nodiscard]] CHECKMAT_SHARED Size update_column(Index j) const {
    const Size start = strip_start(j);
    return start * padded(below) - start * (start - (Size{1} << strip_bits)) / 2 +
           (j - start) * strip_leading(j) - start;
  }
  [[nodiscard]] CHECKMAT_SHARED Size update_size() const {
    return below == 0 ? 0 : update_column(below - 1) + padded(below);
  }

  [[nodiscard]] CHECKMAT_SHARED Index pivot_tiles() const { return (pivots + front_tile - 1) / front_tile; }
  [[nodiscard]] CHECKMAT_SHARED Index row_tiles() const {
    return pivot_tiles() + (below + front_tile - 1) / front_tile;
  }

  /// The tile that holds row i, and the first row and the height of tile t.
  [[nodiscard]] CHECKMAT_SHARED Index tile_of(Index i) const {
    return i < pivots ? i / front_tile : pivot_tiles() + (i - pivots) / front_tile;
  }
  [[nodiscard]] CHECKMAT_SHARED Index tile_start(Index t) const {
    return t < pivot_tiles() ? t * front_tile : pivots + (t - pivot_tiles()) * front_tile;
  }
  [[nodiscard]] CHECKMAT_SHARED Index tile_height(Index t) const {
    return least(front_tile, (t < pivot_tiles() ? pivots : rows()) - tile_start(t));
  }

  /// The number of tile (s, t), s ≥ t, within the front, column by column. The panel's come first.
  [[nodiscard]] CHECKMAT_SHARED Size tile_number(Index s, Index t) const {
    return Size{t} * row_tiles() - Size{t} * (t + 1) / 2 + s;
  }
  [[nodiscard]] CHECKMAT_SHARED Size panel_tiles() const { return tile_number(pivot_tiles(), pivot_tiles()); }
};

/// The rows of one tile of a front that one child's update has: bit b stands for the tile's row b.
struct alignas(16) Cut {
  std::uint64_t mask = 0;
  Index first = 0;  ///< the update's rows that lie in earlier tiles
  Index unused = 0;

  /// The update's row for the tile's row b, or −1.
  [[nodiscard]] CHECKMAT_SHARED Index row(Index b) const {
    if ((mask >> b & 1U) == 0) return -1;
#ifdef __CUDA_ARCH__
    return first + __popcll(mask << (63 - b)) - 1;
#else
    return first + std::popcount(mask << (63 - b)) - 1;
#endif
  }
};

/// An entry of the matrix at (row, col) of its front, with row ≥ col. No two are in one place.
struct FrontEntry {
  Index source = 0;  ///< see MatrixValues
  Index row = 0;
  Index col = 0;
};

struct FrontTables {
  Index count = 0;
  const Front* fronts = nullptr;
  const Index* rows = nullptr;  ///< each front's rows below, ascending
  const Cut* cuts = nullptr;
  const Index* tile_entries =
      nullptr;  ///< where each panel tile's entries begin, and where the last one's end
  const FrontEntry* entries = nullptr;

  /// The matrix's row for row i of a front.
  [[nodiscard]] CHECKMAT_SHARED Index row(const Front& front, Index i) const {
    return i < front.pivots ? front.first + i : rows[front.list + i - front.pivots];
  }
};

/// The caller's values. An entry that was given several times is a chain of them, which add up.
template <Real T>
struct MatrixValues {
  const T* given = nullptr;
  const Index* next = nullptr;  ///< the next value of the same entry, or −1; null if there are no chains

  /// The entry whose first value is `source`; 0 for −1.
  [[nodiscard]] CHECKMAT_SHARED double at(Index source) const {
    if (source < 0) return 0;
    auto sum = static_cast<double>(given[source]);
    if (next == nullptr) return sum;
    CHECKMAT_NO_UNROLL
    for (Index k = source; next[k] > k; k = next[k]) sum += static_cast<double>(given[next[k]]);
    return sum;
  }
};

}  // namespace checkmat::detail
