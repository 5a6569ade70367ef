#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include <checkmat/core/detail/arithmetic.hpp>
#include <checkmat/formats/detail/span.hpp>
#include <checkmat/formats/detail/tails.hpp>
#include <checkmat/formats/format.hpp>

namespace checkmat::detail {

/// The entries in one step of a HYB slice: one for each thread of a warp.
inline constexpr int slice_lanes = 32;

/// The most entries that one lane sums in the matrix's own precision, which keeps the rounding of any row far
/// below the detection floor.
inline constexpr int max_lane_entries = 256;

/// A CSR row that would take its lanes more steps than this is a tail.
inline constexpr int max_csr_steps = 32;

/// The column of padding. Like any column out of range it is never looked up in x.
inline constexpr Index padding_column = -1;

/// The most steps of a packed slice.
inline constexpr int max_packed_steps = 255;

/// The ELL part of one slice. An entry's column is its row, plus its step's base, plus its own delta.
///
/// Where rows differ in length the slice is *packed*: it stores no padding. Each step then has a mask of the
/// lanes that take part, and its entries follow straight on those of the step before. The masks lie behind
/// the deltas, and all steps have one base.
struct EllSlice {
  std::uint32_t first_step = 0;    ///< of its values, in units of 32
  std::uint32_t first_sector = 0;  ///< of its deltas, in units of 32 bytes
  std::uint16_t entries = 0;       ///< with any padding
  std::uint8_t width = 0;  ///< the bytes of a delta: 0 if each step runs along one diagonal, or 1, 2 or 4
  std::uint8_t packed_steps = 0;  ///< 0 unless it is packed

  /// The steps, or for a packed slice as many as would hold its entries.
  [[nodiscard]] CHECKMAT_SHARED std::uint32_t stored_steps() const { return (entries + 31U) / 32; }

  [[nodiscard]] CHECKMAT_SHARED static std::uint32_t mask_sectors(std::uint32_t steps) {
    return (steps + 7) / 8;
  }

  /// The base of a packed slice, which puts the diagonal in the middle of a delta's range.
  [[nodiscard]] CHECKMAT_SHARED static std::uint32_t packed_base(std::uint32_t width) {
    return ~(padding(width) / 2);
  }

  /// Where a lane's entry lies among those of its step.
  [[nodiscard]] CHECKMAT_SHARED static std::uint32_t rank_in(std::uint32_t mask, std::uint32_t lane) {
    return count_bits(mask & ((1U << lane) - 1));
  }

  /// The delta that stands for padding.
  [[nodiscard]] CHECKMAT_SHARED static std::uint32_t padding(std::uint32_t width) {
    return width == 1 ? 0xFFU : width == 2 ? 0xFFFFU : ~0U;
  }

  /// The sum wraps, so any two columns may share a step.
  [[nodiscard]] CHECKMAT_SHARED static Index column(std::uint32_t row, std::uint32_t base,
                                                    std::uint32_t delta, std::uint32_t padding) {
    return delta == padding ? padding_column : static_cast<Index>(row + base + delta);
  }
};

/// A sparse matrix as kernels see it. 2^lane_bits threads share a row, and a slice is 32 >> lane_bits rows. A
/// row is its head, which those threads sum, and then its tail.
///
/// CSR: row i is the entries from offsets[i] up to offsets[i + 1].
/// HYB: the heads are in ELL. A step of a slice is 32 entries: the next 2^lane_bits of each row in turn. The
/// tails are in COO, sorted by row and with each row's number stored once.
template <Real T>
struct SparseLayout {
  Format format = Format::csr;
  bool wide_offsets = true;  ///< 64 bits, not 32
  bool has_packed = false;   ///< some slice is packed
  int lane_bits = 0;
  Index rows = 0;
  Index cols = 0;
  Size entries = 0;               ///< the length of `columns` and `values`: all of CSR, or the COO part
  const void* offsets = nullptr;  ///< in CSR
  const Index* columns = nullptr;
  const T* values = nullptr;

  std::uint32_t steps = 0;
  std::uint32_t sectors = 0;
  const EllSlice* ell = nullptr;
  const std::uint32_t* bases = nullptr;  ///< for each step
  const std::byte* deltas = nullptr;
  const T* ell_values = nullptr;

  Tails tails{};

  /// HYB that is nothing but padded ELL, as a mesh's matrix is.
  [[nodiscard]] CHECKMAT_SHARED bool plain_ell() const { return !has_packed && tails.count == 0; }

  [[nodiscard]] CHECKMAT_SHARED int lanes() const { return 1 << lane_bits; }
  [[nodiscard]] CHECKMAT_SHARED int slice_rows() const { return slice_lanes >> lane_bits; }
  [[nodiscard]] CHECKMAT_SHARED Size slices() const {
    return ((Size{rows} << lane_bits) + slice_lanes - 1) / slice_lanes;
  }
  [[nodiscard]] CHECKMAT_SHARED Size slice_of(Size row) const { return (row << lane_bits) / slice_lanes; }

  [[nodiscard]] CHECKMAT_SHARED bool has_column(Index column) const {
    return static_cast<std::uint32_t>(column) < static_cast<std::uint32_t>(cols);
  }

  [[nodiscard]] CHECKMAT_SHARED Size offset(Size i) const {
    if (wide_offsets) return static_cast<const Size*>(offsets)[i];
    return static_cast<const std::int32_t*>(offsets)[i];
  }

  [[nodiscard]] CHECKMAT_SHARED Span stored_span(Size row) const { return {offset(row), offset(row + 1)}; }

  // What was stored, made safe to follow.
  [[nodiscard]] CHECKMAT_SHARED Span safe(const Span& span) const {
    return span.clamped(0, entries, entries);
  }
  [[nodiscard]] CHECKMAT_SHARED Span safe(const Piece& piece) const {
    const Size begin = least(greatest<Size>(piece.begin, 0), entries);
    return Span{begin, begin + piece.length}.clamped(0, entries, piece_entries);
  }
  [[nodiscard]] CHECKMAT_SHARED bool holds(std::uint32_t first_step, std::uint32_t count,
                                           std::uint32_t first_sector, std::uint32_t sector_count) const {
    return count <= max_lane_entries && Size{first_step} + count <= steps &&
           Size{first_sector} + sector_count <= sectors;
  }
  [[nodiscard]] CHECKMAT_SHARED EllSlice safe(const EllSlice& slice) const {
    const std::uint32_t count = slice.stored_steps();
    return holds(slice.first_step, count, slice.first_sector,
                 count * slice.width + EllSlice::mask_sectors(slice.packed_steps))
               ? slice
               : EllSlice{};
  }

  /// Those of a packed slice that is safe.
  [[nodiscard]] CHECKMAT_SHARED const std::uint32_t* masks_of(const EllSlice& slice) const {
    return reinterpret_cast<const std::uint32_t*>(
        deltas + Size{slice.first_sector + slice.stored_steps() * slice.width} * slice_lanes);
  }

  /// The head of a CSR row.
  [[nodiscard]] CHECKMAT_SHARED Span head(const Span& stored) const {
    const Span span = safe(stored);
    return span.size() > (Size{max_csr_steps} << lane_bits) ? Span{} : span;
  }

  /// The number of a row's tail, or no_slot.
  [[nodiscard]] CHECKMAT_SHARED std::uint32_t tail_of(Size row) const {
    if (tails.count == 0) return no_slot;
    const std::uint32_t tail =
        tails.marks[slice_of(row)].tail_of(static_cast<std::uint32_t>(row & (slice_rows() - 1)));
    return tail < tails.count ? tail : no_slot;
  }

  // These walks visit entries in their original order. They share no loop with the fast kernels, so they can
  // judge them.

  CHECKMAT_SHARED void for_each_in(const Span& span, std::invocable<Index, T> auto&& visit) const {
    for (Size position = span.begin; position < span.end; ++position) {
      if (const Index column = columns[position]; has_column(column)) visit(column, values[position]);
    }
  }

  CHECKMAT_SHARED void for_each_in_head(Size row, std::invocable<Index, T> auto&& visit) const {
    if (format == Format::csr) {
      for_each_in(head(stored_span(row)), visit);
      return;
    }
    const EllSlice slice = safe(ell[slice_of(row)]);
    const bool packed = slice.packed_steps > 0;
    const std::uint32_t count = packed ? slice.packed_steps : slice.stored_steps();
    const std::byte* const first = deltas + Size{slice.first_sector} * slice_lanes;
    std::uint32_t step_begin = 0;
    CHECKMAT_NO_UNROLL
    for (std::uint32_t k = 0; k < count << lane_bits; ++k) {
      const std::uint32_t step = k >> lane_bits;
      const std::uint32_t place = k - (step << lane_bits);
      const std::uint32_t lane = (static_cast<std::uint32_t>(row) << lane_bits) % slice_lanes + place;
      const std::uint32_t mask = packed ? masks_of(slice)[step] : ~0U;
      const std::uint32_t position = step_begin + (packed ? EllSlice::rank_in(mask, lane) : lane);
      if ((k + 1) >> lane_bits != step) step_begin += packed ? count_bits(mask) : slice_lanes;
      if ((mask >> lane & 1U) == 0 || position >= slice.entries) continue;
      std::uint32_t delta = 0;
      if (slice.width == 1) delta = reinterpret_cast<const std::uint8_t*>(first)[position];
      if (slice.width == 2) delta = reinterpret_cast<const std::uint16_t*>(first)[position];
      if (slice.width == 4) delta = reinterpret_cast<const std::uint32_t*>(first)[position];
      const std::uint32_t base = packed ? EllSlice::packed_base(slice.width) : bases[slice.first_step + step];
      const Index column =
          EllSlice::column(static_cast<std::uint32_t>(row), base, delta, EllSlice::padding(slice.width));
      if (has_column(column)) visit(column, ell_values[Size{slice.first_step} * slice_lanes + position]);
    }
  }

  CHECKMAT_SHARED void for_each_entry(Size row, std::invocable<Index, T> auto&& visit) const {
    for_each_in_head(row, visit);
    if (const std::uint32_t tail = tail_of(row); tail != no_slot)
      for_each_in(safe(tails.list[tail].span), visit);
  }
};

}  // namespace checkmat::detail
