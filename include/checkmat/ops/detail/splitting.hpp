#pragma once

// The program that splits CSR rows into heads and tails, where the arrays lie.

#include <cstdint>

#include <checkmat/core/detail/team.hpp>
#include <checkmat/formats/detail/sparse_layout.hpp>

namespace checkmat::detail {

/// Counts for each slice, which scan() turns into offsets. Each array has one element more than there are
/// slices.
struct SliceCounts {
  static constexpr Size arrays = 5;
  static constexpr Size scan_parts = 1024;

  Size slices = 0;
  Size* first = nullptr;  ///< the arrays, and then `scan_parts` sums

  [[nodiscard]] CHECKMAT_SHARED Size* steps() const { return first; }
  [[nodiscard]] CHECKMAT_SHARED Size* tails() const { return first + (slices + 1); }
  [[nodiscard]] CHECKMAT_SHARED Size* tail_entries() const { return first + 2 * (slices + 1); }
  [[nodiscard]] CHECKMAT_SHARED Size* sectors() const { return first + 3 * (slices + 1); }

  /// The steps of the slice's heads, negated if it is packed. These are not scanned.
  [[nodiscard]] CHECKMAT_SHARED Size* heads() const { return first + 4 * (slices + 1); }

  /// Returns the total. It begins and ends with a barrier.
  CHECKMAT_SHARED Size scan(Team auto& team, Size* sizes) const {
    Size* const part_sums = first + arrays * (slices + 1);
    const Size length = slices / scan_parts + 32;
    const Size parts = divide_up(slices, length);
    const auto accumulate = [](Size* values, Size n) {
      Size sum = 0;
      for (Size i = 0; i < n; ++i) {
        const Size value = values[i];
        values[i] = sum;
        sum += value;
      }
      return sum;
    };
    team.sync();
    team.for_each(parts, [&](Size part) {
      part_sums[part] = accumulate(sizes + part * length, least(length, slices - part * length));
    });
    team.sync();
    if (team.leader()) sizes[slices] = accumulate(part_sums, parts);
    team.sync();
    team.for_each(slices, [&](Size i) { sizes[i] += part_sums[i / length]; });
    team.sync();
    return sizes[slices];
  }
};

/// How the rows of a CSR matrix are split.
template <Real T>
struct Splitting {
  SparseLayout<T> csr;  ///< with the lane_bits of the format to be
  Format format = Format::hyb;
  SliceCounts counts;

  [[nodiscard]] CHECKMAT_SHARED Span rows_of(Size slice) const {
    return {slice * csr.slice_rows(), least<Size>((slice + 1) * csr.slice_rows(), csr.rows)};
  }

  /// The tail of a row, in `csr`, if its slice has so many steps.
  [[nodiscard]] CHECKMAT_SHARED Span tail(Size row, Size steps) const {
    const Span span = csr.safe(csr.stored_span(row));
    const Size head = format == Format::csr ? csr.head(span).size() : steps << csr.lane_bits;
    return {least(span.begin + head, span.end), span.end};
  }

  [[nodiscard]] CHECKMAT_SHARED bool packed(Size slice) const { return counts.heads()[slice] < 0; }
  [[nodiscard]] CHECKMAT_SHARED Size steps_of(Size slice) const {
    return packed(slice) ? -counts.heads()[slice] : counts.heads()[slice];
  }

  // Once the steps are scanned.
  [[nodiscard]] CHECKMAT_SHARED Size stored_steps(Size slice) const {
    return counts.steps()[slice + 1] - counts.steps()[slice];
  }
  [[nodiscard]] CHECKMAT_SHARED Size mask_sectors(Size slice) const {
    return packed(slice) ? EllSlice::mask_sectors(static_cast<std::uint32_t>(steps_of(slice))) : 0;
  }

  /// The position in `csr` of what a lane holds in a step, or −1 for padding.
  [[nodiscard]] CHECKMAT_SHARED Size source(Size row, Size lane, Size step) const {
    if (row >= csr.rows) return -1;
    const Span span = csr.safe(csr.stored_span(row));
    const Size position = span.begin + (step << csr.lane_bits) + (lane & (csr.lanes() - 1));
    return position < span.end ? position : -1;
  }
};

/// Chooses the steps of each slice and whether to pack it, and counts the tails that this leaves.
template <Real T>
struct SplitRows : Splitting<T> {
  struct Result {
    Size steps = 0;
    Size tails = 0;
    Size tail_entries = 0;
    Size packed = 0;  ///< slices

    CHECKMAT_SHARED void merge(const Result& other) { packed += other.packed; }
  };

  Size most_steps = 0;
  bool forced = false;    ///< every slice takes `most_steps`, if it has a use for them
  Size barrier_cost = 0;  ///< the padding that is cheaper than having any tails at all

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const SliceCounts& counts = this->counts;
    Costs costs;
    team.for_each(counts.slices, [&](Size slice) {
      counts.heads()[slice] = this->format == Format::csr ? 0 : cheapest_steps(slice, costs);
    });
    costs = team.reduce(costs);
    const bool whole = forced || (this->format == Format::hyb && costs.longest <= most_steps &&
                                  costs.whole <= costs.split + barrier_cost);
    Result sizes;
    team.for_each(counts.slices, [&](Size slice) {
      const Size steps = whole ? least(longest_steps(slice), most_steps) : counts.heads()[slice];
      const Excess left = excess(slice, steps);
      const bool packs = !forced && packed_cost(steps, left) < steps * slice_lanes;
      sizes.packed += packs ? 1 : 0;
      counts.heads()[slice] = packs ? -steps : steps;
      counts.steps()[slice] = packs ? divide_up(left.in_heads, slice_lanes) : steps;
      counts.tails()[slice] = left.rows;
      counts.tail_entries()[slice] = left.entries;
    });
    sizes = team.reduce(sizes);
    sizes.steps = counts.scan(team, counts.steps());
    sizes.tails = counts.scan(team, counts.tails());
    sizes.tail_entries = counts.scan(team, counts.tail_entries());
    return sizes;
  }

 private:
  /// In ELL entries.
  struct Costs {
    Size split = 0;
    Size whole = 0;  ///< without tails
    Size longest = 0;

    CHECKMAT_SHARED void merge(const Costs& other) {
      split += other.split;
      whole += other.whole;
      longest = greatest(longest, other.longest);
    }
  };

  struct Excess {
    Size rows = 0;
    Size entries = 0;
    Size in_heads = 0;  ///< the other entries
  };

  [[nodiscard]] CHECKMAT_SHARED Excess excess(Size slice, Size steps) const {
    Excess sum;
    const Span rows = this->rows_of(slice);
    for (Size row = rows.begin; row < rows.end; ++row) {
      const Size over = this->tail(row, steps).size();
      sum.rows += over > 0 ? 1 : 0;
      sum.entries += over;
      sum.in_heads += this->csr.stored_span(row).size() - over;
    }
    return sum;
  }

  /// Its steps go in batches of eight, whose instructions cost the same however few lanes take part.
  [[nodiscard]] CHECKMAT_SHARED Size packed_cost(Size steps, const Excess& left) const {
    constexpr Size batch_cost = 48;
    return steps > max_packed_steps ? steps * slice_lanes : left.in_heads + batch_cost * divide_up(steps, 8);
  }

  /// A COO entry has a whole column, and a tail has its tables, its slot and idle lanes.
  [[nodiscard]] CHECKMAT_SHARED Size cost(Size slice, Size steps) const {
    constexpr Size tail_cost = 12;
    const Excess left = excess(slice, steps);
    return least(steps * slice_lanes, packed_cost(steps, left)) + left.entries + left.entries / 4 +
           tail_cost * left.rows;
  }

  [[nodiscard]] CHECKMAT_SHARED Size row_steps(Size row) const {
    return (this->csr.stored_span(row).size() + this->csr.lanes() - 1) >> this->csr.lane_bits;
  }

  [[nodiscard]] CHECKMAT_SHARED Size longest_steps(Size slice) const {
    Size longest = 0;
    const Span rows = this->rows_of(slice);
    for (Size row = rows.begin; row < rows.end; ++row) longest = greatest(longest, row_steps(row));
    return longest;
  }

  CHECKMAT_SHARED Size cheapest_steps(Size slice, Costs& costs) const {
    Size best = 0;
    Size best_cost = cost(slice, 0);
    Size tried = 0;
    Size longest = 0;
    const Span rows = this->rows_of(slice);
    for (Size row = rows.begin; row < rows.end; ++row) {
      const Size steps = row_steps(row);
      longest = greatest(longest, steps);
      if (steps == tried || steps == best || steps > most_steps) continue;
      tried = steps;
      if (const Size price = cost(slice, steps); price < best_cost) {
        best = steps;
        best_cost = price;
      }
    }
    costs.merge({best_cost, cost(slice, longest), longest});
    return best;
  }
};

}  // namespace checkmat::detail
