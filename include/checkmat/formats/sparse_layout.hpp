#pragma once

#include <concepts>
#include <cstdint>

#include <checkmat/core/arithmetic.hpp>
#include <checkmat/formats/format.hpp>

namespace checkmat::detail {

/// The entries in one step of a HYB slice: one for each thread of a warp.
inline constexpr int slice_lanes = 32;

/// The most entries that one lane sums in the matrix's own precision. The rest of a row is summed in FP64,
/// which keeps the rounding of any row far below the detection floor.
inline constexpr int max_lane_entries = 256;

/// The column of padding. Like any column out of range it is never looked up in x.
inline constexpr Index padding_column = -1;

/// Positions in the entry arrays.
struct Span {
  Size begin = 0;
  Size end = 0;

  [[nodiscard]] CHECKMAT_SHARED Size size() const { return end - begin; }

  /// Cut to at most `longest` positions within [low, high), so that a corrupt offset leads nowhere else.
  [[nodiscard]] CHECKMAT_SHARED Span clamped(Size low, Size high, Size longest) const {
    const Size first = least(greatest(begin, low), high);
    return {first, least(greatest(end, first), least(high, first + longest))};
  }
};

/// A sparse matrix as kernels see it. 2^lane_bits threads share a row.
///
/// CSR: row i is the entries from offsets[i] up to offsets[i + 1].
/// HYB: a slice is 32 >> lane_bits rows. Its ELL part is the steps from offsets[s] up to offsets[s + 1],
/// which are 32-bit. A step is 32 entries: the next 2^lane_bits of each row in turn. What does not fit is in
/// the COO part, behind all ELL parts in the same arrays, from overflow_offsets[s] on and sorted by row.
template <Real T>
struct SparseLayout {
  Format format = Format::csr;
  bool wide_offsets = true;  ///< 64 bits, not 32
  int lane_bits = 0;
  Index rows = 0;
  Index cols = 0;
  Size entries = 0;       ///< the length of `columns` and `values`
  Size main_entries = 0;  ///< those before the COO part
  Size longest = 0;       ///< the most entries between two offsets
  const void* offsets = nullptr;
  const Index* columns = nullptr;
  const T* values = nullptr;
  const Size* overflow_offsets = nullptr;
  const Index* overflow_rows = nullptr;  ///< of the entries from main_entries on

  [[nodiscard]] CHECKMAT_SHARED int lanes() const { return 1 << lane_bits; }
  [[nodiscard]] CHECKMAT_SHARED int slice_rows() const { return slice_lanes >> lane_bits; }
  [[nodiscard]] CHECKMAT_SHARED Size slices() const {
    return ((Size{rows} << lane_bits) + slice_lanes - 1) / slice_lanes;
  }
  [[nodiscard]] CHECKMAT_SHARED bool has_overflow() const { return entries > main_entries; }

  [[nodiscard]] CHECKMAT_SHARED bool has_column(Index column) const {
    return static_cast<std::uint32_t>(column) < static_cast<std::uint32_t>(cols);
  }

  [[nodiscard]] CHECKMAT_SHARED Size offset_unit() const { return format == Format::hyb ? slice_lanes : 1; }

  [[nodiscard]] CHECKMAT_SHARED Size offset(Size i) const {
    if (wide_offsets) return static_cast<const Size*>(offsets)[i];
    return static_cast<const std::int32_t*>(offsets)[i] * offset_unit();
  }

  // A CSR row or an ELL slice, and a slice's COO part: as stored, and made safe to follow.
  [[nodiscard]] CHECKMAT_SHARED Span stored_span(Size i) const { return {offset(i), offset(i + 1)}; }
  [[nodiscard]] CHECKMAT_SHARED Span safe(const Span& span) const {
    return span.clamped(0, main_entries, longest);
  }
  [[nodiscard]] CHECKMAT_SHARED Span stored_overflow(Size s) const {
    return {overflow_offsets[s], overflow_offsets[s + 1]};
  }
  [[nodiscard]] CHECKMAT_SHARED Span safe_overflow(const Span& span) const {
    return span.clamped(main_entries, entries, entries);
  }

  /// Where entry k of a row lies in its slice's ELL part.
  [[nodiscard]] CHECKMAT_SHARED Size ell_position(Size row, Size k) const {
    return (k >> lane_bits) * slice_lanes + ((row << lane_bits) & (slice_lanes - 1)) + (k & (lanes() - 1));
  }

  /// Visits the entries of a row in their original order. This walk shares no code with the fast kernels, so
  /// it can judge them.
  CHECKMAT_SHARED void for_each_entry(Size row, std::invocable<Index, T> auto&& visit) const {
    const auto visit_at = [&](Size position) {
      if (const Index column = columns[position]; has_column(column)) visit(column, values[position]);
    };
    if (format == Format::csr) {
      const Span span = safe(stored_span(row));
      for (Size position = span.begin; position < span.end; ++position) visit_at(position);
      return;
    }
    const Size slice = (row << lane_bits) / slice_lanes;
    const Span ell = safe(stored_span(slice));
    for (Size k = 0; k < (ell.size() / slice_lanes) << lane_bits; ++k)
      visit_at(ell.begin + ell_position(row, k));
    if (!has_overflow()) return;
    const Span coo = safe_overflow(stored_overflow(slice));
    Size position = coo.begin;
    for (Size end = coo.end; position < end;) {
      const Size middle = (position + end) / 2;
      if (overflow_rows[middle - main_entries] < row) {
        position = middle + 1;
      } else {
        end = middle;
      }
    }
    for (; position < coo.end && overflow_rows[position - main_entries] == row; ++position)
      visit_at(position);
  }
};

}  // namespace checkmat::detail
