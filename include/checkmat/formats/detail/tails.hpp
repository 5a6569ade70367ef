#pragma once

// A row's tail is what its own lanes do not sum: its COO entries in HYB, and all of a long row in CSR. Tails
// are cut into pieces, which are binned by length and dealt out evenly, however long any row is.

#include <bit>
#include <cstddef>
#include <cstdint>

#include <checkmat/formats/detail/span.hpp>

namespace checkmat::detail {

[[nodiscard]] CHECKMAT_SHARED std::uint32_t count_bits(std::uint32_t mask) {
#ifdef __CUDA_ARCH__
  return static_cast<std::uint32_t>(__popc(mask));
#else
  return static_cast<std::uint32_t>(std::popcount(mask));
#endif
}

/// The most entries in a piece.
inline constexpr Size piece_entries = 1024;

/// A piece of bin b is summed by 32 >> b lanes, so a warp takes 2^b of them at a time: one task.
inline constexpr int piece_bins = 4;

/// One warp would take too long to add up more parts of a tail than this.
inline constexpr Size wide_parts = 256;

/// The room for one partial sum.
inline constexpr Size slot_bytes = 32;

inline constexpr std::uint32_t no_slot = ~0U;

/// Tail t is summed into slot t. If it has several pieces, they go to the slots of its parts first.
struct Tail {
  Span span;
  Index row = 0;
  std::uint32_t first_part = 0;  ///< the parts of all tails before it

  [[nodiscard]] CHECKMAT_SHARED static Size parts_of(const Span& span) {
    return span.size() > piece_entries ? divide_up(span.size(), piece_entries) : 0;
  }
};

struct alignas(16) Piece {
  Size begin = 0;
  std::uint32_t length = 0;
  std::uint32_t slot = no_slot;
};

/// The tails of one slice.
struct alignas(8) TailMarks {
  std::uint32_t rows = 0;  ///< a bit for each row that has one
  std::uint32_t first = 0;

  /// The tail of the slice's row k, or no_slot.
  [[nodiscard]] CHECKMAT_SHARED std::uint32_t tail_of(std::uint32_t k) const {
    const std::uint32_t bit = 1U << k;
    return (rows & bit) != 0 ? first + count_bits(rows & (bit - 1)) : no_slot;
  }
};

/// Where each bin of pieces ends. A bin is padded to whole tasks.
struct PieceBins {
  std::uint32_t tasks[piece_bins] = {};
  std::uint32_t pieces[piece_bins] = {};

  [[nodiscard]] CHECKMAT_SHARED std::uint32_t all_tasks() const { return tasks[piece_bins - 1]; }
  [[nodiscard]] CHECKMAT_SHARED std::uint32_t all_pieces() const { return pieces[piece_bins - 1]; }
};

struct Tails {
  std::uint32_t count = 0;
  std::uint32_t parts = 0;
  std::uint32_t split_count = 0;
  std::uint32_t wide_count = 0;  ///< the first of `split`, which have over `wide_parts` parts
  PieceBins bins{};
  const TailMarks* marks = nullptr;  ///< for each slice
  const Tail* list = nullptr;        ///< by row
  const Piece* pieces = nullptr;
  const std::uint32_t* split = nullptr;  ///< the tails that have parts
  std::byte* scratch = nullptr;          ///< the slots of the tails, and then those of the parts

  [[nodiscard]] CHECKMAT_SHARED std::uint32_t slots() const { return count + parts; }

  template <class Sum>
    requires(sizeof(Sum) <= slot_bytes)
  [[nodiscard]] CHECKMAT_SHARED Sum& slot(Size k) const {
    return *static_cast<Sum*>(__builtin_assume_aligned(scratch + k * slot_bytes, slot_bytes));
  }

  /// The slots of a tail's parts, made safe to follow. `span` is the tail's own, already safe.
  [[nodiscard]] CHECKMAT_SHARED Span part_slots(const Tail& tail, const Span& span) const {
    const Size first = Size{count} + tail.first_part;
    return Span{first, first + Tail::parts_of(span)}.clamped(count, slots(), parts);
  }
};

}  // namespace checkmat::detail
