#pragma once

// The programs that validate CSR arrays and convert them to HYB, where the arrays lie.

#include <checkmat/check/digest.hpp>
#include <checkmat/core/team.hpp>
#include <checkmat/formats/sparse_layout.hpp>

namespace checkmat::detail {

/// A digest of a row's entries that does not depend on the format.
template <Real T>
CHECKMAT_SHARED Digest row_digest(const SparseLayout<T>& a, Size row) {
  RunDigest run;
  a.for_each_entry(row, [&](Index column, T value) { run.append(value, column + 1); });
  return Key{row}.of(run);
}

/// Validates CSR arrays and takes their measure.
template <Real T>
struct Survey {
  struct Result {
    Size bad_offsets = no_row;  ///< the first row whose offsets are out of order or range
    Size bad_column = no_row;   ///< the first row with a column out of range
    Size longest = 0;
    Digest pattern = 0;
    Digest content = 0;  ///< the sum of row_digest()

    CHECKMAT_SHARED void merge(const Result& other) {
      bad_offsets = least(bad_offsets, other.bad_offsets);
      bad_column = least(bad_column, other.bad_column);
      longest = greatest(longest, other.longest);
      pattern += other.pattern;
      content += other.content;
    }
  };

  SparseLayout<T> csr;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result found;
    team.for_each(csr.rows, [&](Size row) {
      const Span span = csr.stored_span(row);
      if (span.begin < 0 || span.end < span.begin || span.end > csr.entries) {
        found.bad_offsets = least(found.bad_offsets, row);
      }
    });
    found = team.reduce(found);
    if (found.bad_offsets != no_row) return found;

    team.for_each(csr.rows, [&](Size row) {
      const Span span = csr.stored_span(row);
      found.longest = greatest(found.longest, span.size());
      found.pattern += Key{~row}.of(span.size());
      found.content += row_digest(csr, row);
      for (Size position = span.begin; position < span.end; ++position) {
        found.pattern += Key{position}.of(csr.columns[position]);
        if (!csr.has_column(csr.columns[position])) found.bad_column = least(found.bad_column, row);
      }
    });
    return team.reduce(found);
  }
};

/// Splits each slice between ELL and COO, and lays the slices out one after another.
template <Real T>
struct SizeSlices {
  struct Result {
    Size main_entries = 0;
    Size overflow_entries = 0;
    Size longest = 0;

    CHECKMAT_SHARED void merge(const Result& other) {
      main_entries += other.main_entries;
      overflow_entries += other.overflow_entries;
      longest = greatest(longest, other.longest);
    }
  };

  static constexpr Size scan_parts = 1024;

  SparseLayout<T> csr;  ///< with the lane_bits of the HYB to be
  Size* offsets;        ///< slices + 1
  Size* overflow_offsets;
  Size* part_sums;             ///< scan_parts
  std::int32_t* step_offsets;  ///< `offsets` as HYB stores them

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result sizes;
    team.for_each(csr.slices(), [&](Size slice) {
      const Size steps = cheapest_steps(slice);
      offsets[slice] = steps * slice_lanes;
      overflow_offsets[slice] = excess(slice, steps, 0);
      sizes.merge({offsets[slice], overflow_offsets[slice], offsets[slice]});
    });
    sizes = team.reduce(sizes);
    scan(team, offsets, 0);
    scan(team, overflow_offsets, sizes.main_entries);
    team.for_each(csr.slices() + 1,
                  [&](Size i) { step_offsets[i] = static_cast<std::int32_t>(offsets[i] / slice_lanes); });
    return sizes;
  }

 private:
  /// The entries of a slice that do not fit into `steps` steps, plus `toll` for each row that has some.
  [[nodiscard]] CHECKMAT_SHARED Size excess(Size slice, Size steps, Size toll) const {
    Size sum = 0;
    for (Size row = slice * csr.slice_rows(); row < end_row(slice); ++row) {
      const Size over = csr.stored_span(row).size() - (steps << csr.lane_bits);
      if (over > 0) sum += over + toll;
    }
    return sum;
  }

  [[nodiscard]] CHECKMAT_SHARED Size end_row(Size slice) const {
    return least<Size>((slice + 1) * csr.slice_rows(), csr.rows);
  }

  /// Counted in ELL entries, a COO entry costs two, and a row with any costs a reduction across the warp.
  [[nodiscard]] CHECKMAT_SHARED Size cheapest_steps(Size slice) const {
    constexpr Size reduction = 64;
    Size best = 0;
    Size best_cost = 2 * excess(slice, 0, reduction);
    Size tried = 0;
    for (Size row = slice * csr.slice_rows(); row < end_row(slice); ++row) {
      const Size steps = least<Size>(divide_up(csr.stored_span(row).size(), csr.lanes()), max_lane_entries);
      if (steps == tried || steps == best) continue;
      tried = steps;
      if (const Size cost = steps * slice_lanes + 2 * excess(slice, steps, reduction); cost < best_cost) {
        best = steps;
        best_cost = cost;
      }
    }
    return best;
  }

  /// Turns the slices' sizes into offsets from `start`, the end included.
  CHECKMAT_SHARED void scan(Team auto& team, Size* sizes, Size start) const {
    const Size count = csr.slices();
    const Size length = count / scan_parts + 32;
    const Size parts = divide_up(count, length);
    const auto accumulate = [](Size* values, Size n, Size sum) {
      for (Size i = 0; i < n; ++i) {
        const Size value = values[i];
        values[i] = sum;
        sum += value;
      }
      return sum;
    };
    team.for_each(parts, [&](Size part) {
      part_sums[part] = accumulate(sizes + part * length, least(length, count - part * length), 0);
    });
    team.sync();
    if (team.leader()) sizes[count] = accumulate(part_sums, parts, start);
    team.sync();
    team.for_each(count, [&](Size i) { sizes[i] += part_sums[i / length]; });
    team.sync();
  }
};

/// Moves the entries of a CSR matrix into a HYB whose offsets are in place.
template <Real T>
struct FillSlices {
  using Result = Nothing;

  SparseLayout<T> csr;
  SparseLayout<T> hyb;
  Index* columns;  ///< the arrays of `hyb`, writable
  T* values;
  Index* overflow_rows;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    team.for_each(hyb.slices() * hyb.slice_rows(), [&](Size row) {
      const Size slice = row / hyb.slice_rows();
      const Span ell = hyb.safe(hyb.stored_span(slice));
      const Size room = (ell.size() / slice_lanes) << hyb.lane_bits;
      const Span source = row < csr.rows ? csr.safe(csr.stored_span(row)) : Span{};
      for (Size k = 0; k < room; ++k) {
        const Size position = ell.begin + hyb.ell_position(row, k);
        columns[position] = k < source.size() ? csr.columns[source.begin + k] : padding_column;
        values[position] = k < source.size() ? csr.values[source.begin + k] : T{0};
      }
      if (source.size() <= room || !hyb.has_overflow()) return;

      const Span coo = hyb.safe_overflow(hyb.stored_overflow(slice));
      Size position = coo.begin;
      for (Size earlier = slice * hyb.slice_rows(); earlier < row; ++earlier) {
        position += greatest<Size>(csr.stored_span(earlier).size() - room, 0);
      }
      for (Size from = source.begin + room; from < source.end && position < coo.end; ++from, ++position) {
        columns[position] = csr.columns[from];
        values[position] = csr.values[from];
        overflow_rows[position - hyb.main_entries] = static_cast<Index>(row);
      }
    });
    return {};
  }
};

}  // namespace checkmat::detail
