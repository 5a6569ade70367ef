#pragma once

// The programs that split CSR rows into heads and tails, and convert them to HYB, where the arrays lie.

#include <cstddef>
#include <cstdint>

#include <checkmat/core/team.hpp>
#include <checkmat/formats/sparse_layout.hpp>

namespace checkmat::detail {

/// Counts for each slice, which scan() turns into offsets. Each array has one element more than there are
/// slices.
struct SliceCounts {
  static constexpr Size arrays = 4;
  static constexpr Size scan_parts = 1024;

  Size slices = 0;
  Size* first = nullptr;  ///< the arrays, and then `scan_parts` sums

  [[nodiscard]] CHECKMAT_SHARED Size* steps() const { return first; }
  [[nodiscard]] CHECKMAT_SHARED Size* tails() const { return first + (slices + 1); }
  [[nodiscard]] CHECKMAT_SHARED Size* tail_entries() const { return first + 2 * (slices + 1); }
  [[nodiscard]] CHECKMAT_SHARED Size* sectors() const { return first + 3 * (slices + 1); }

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

  /// Once the steps are scanned.
  [[nodiscard]] CHECKMAT_SHARED Size steps_of(Size slice) const {
    return counts.steps()[slice + 1] - counts.steps()[slice];
  }

  /// The position in `csr` of what a lane holds in a step, or −1 for padding.
  [[nodiscard]] CHECKMAT_SHARED Size source(Size row, Size lane, Size step) const {
    if (row >= csr.rows) return -1;
    const Span span = csr.safe(csr.stored_span(row));
    const Size position = span.begin + (step << csr.lane_bits) + (lane & (csr.lanes() - 1));
    return position < span.end ? position : -1;
  }
};

/// Chooses the steps of each slice, and counts the tails that this leaves.
template <Real T>
struct SplitRows : Splitting<T> {
  struct Result {
    Size steps = 0;
    Size tails = 0;
    Size tail_entries = 0;
  };

  Size most_steps = 0;
  bool forced = false;    ///< every slice takes `most_steps`, if it has a use for them
  Size barrier_cost = 0;  ///< the padding that is cheaper than having any tails at all

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const SliceCounts& counts = this->counts;
    Costs costs;
    team.for_each(counts.slices, [&](Size slice) {
      counts.steps()[slice] = this->format == Format::csr ? 0 : cheapest_steps(slice, costs);
    });
    costs = team.reduce(costs);
    const bool padded = forced || (this->format == Format::hyb && costs.longest <= most_steps &&
                                   costs.padded <= costs.split + barrier_cost);
    team.for_each(counts.slices, [&](Size slice) {
      if (padded) counts.steps()[slice] = least(longest_steps(slice), most_steps);
      const Excess left = excess(slice, counts.steps()[slice]);
      counts.tails()[slice] = left.rows;
      counts.tail_entries()[slice] = left.entries;
    });
    Result sizes;
    sizes.steps = counts.scan(team, counts.steps());
    sizes.tails = counts.scan(team, counts.tails());
    sizes.tail_entries = counts.scan(team, counts.tail_entries());
    return sizes;
  }

 private:
  /// In ELL entries.
  struct Costs {
    Size split = 0;
    Size padded = 0;
    Size longest = 0;

    CHECKMAT_SHARED void merge(const Costs& other) {
      split += other.split;
      padded += other.padded;
      longest = greatest(longest, other.longest);
    }
  };

  struct Excess {
    Size rows = 0;
    Size entries = 0;
  };

  [[nodiscard]] CHECKMAT_SHARED Excess excess(Size slice, Size steps) const {
    Excess sum;
    const Span rows = this->rows_of(slice);
    for (Size row = rows.begin; row < rows.end; ++row) {
      const Size over = this->tail(row, steps).size();
      sum.rows += over > 0 ? 1 : 0;
      sum.entries += over;
    }
    return sum;
  }

  /// A COO entry has a whole column, and a tail has its tables, its slot and idle lanes.
  [[nodiscard]] CHECKMAT_SHARED Size cost(Size slice, Size steps) const {
    constexpr Size tail_cost = 16;
    const Excess left = excess(slice, steps);
    return steps * slice_lanes + left.entries + left.entries / 4 + tail_cost * left.rows;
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
    costs.merge({best_cost, longest * slice_lanes, longest});
    return best;
  }
};

/// Lists the tails, and finds each step's base and each slice's width.
template <Real T>
struct MeasureSlices : Splitting<T> {
  struct Result {
    Size sectors = 0;
  };

  std::uint32_t* bases = nullptr;
  TailMarks* marks = nullptr;  ///< null if there are no tails
  Tail* tails = nullptr;       ///< they get their spans in the format to be

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const SliceCounts& counts = this->counts;
    team.for_each(counts.slices, [&](Size slice) {
      counts.sectors()[slice] = 0;
      if (marks != nullptr) list_tails(slice);
    });
    team.sync();
    // Neighbouring threads take neighbouring steps, whose entries lie side by side in each row.
    constexpr Size helpers = 8;
    team.for_each(counts.slices * helpers, [&](Size i) {
      const Size slice = i / helpers;
      const Size steps = this->steps_of(slice);
      Size width = 0;
      for (Size step = i % helpers; step < steps; step += helpers)
        width = greatest(width, measure_step(slice, step));
      if (width > 0) {
        team.atomic_max(reinterpret_cast<std::uint64_t*>(counts.sectors() + slice),
                        static_cast<std::uint64_t>(width * steps));
      }
    });
    return {counts.scan(team, counts.sectors())};
  }

 private:
  CHECKMAT_SHARED void list_tails(Size slice) const {
    const Span rows = this->rows_of(slice);
    Size number = this->counts.tails()[slice];
    Size position = this->counts.tail_entries()[slice];
    TailMarks found{.first = static_cast<std::uint32_t>(number)};
    for (Size row = rows.begin; row < rows.end && number < this->counts.tails()[slice + 1]; ++row) {
      const Span tail = this->tail(row, this->steps_of(slice));
      if (tail.size() == 0) continue;
      found.rows |= 1U << (row - rows.begin);
      tails[number++] = {.span = this->format == Format::csr ? tail : Span{position, position + tail.size()},
                         .row = static_cast<Index>(row)};
      position += tail.size();
    }
    marks[slice] = found;
  }

  /// Writes the step's base, and returns the bytes that its deltas need.
  [[nodiscard]] CHECKMAT_SHARED Size measure_step(Size slice, Size step) const {
    Size low = no_row;
    Size high = -no_row;
    bool padded = false;
    for (Size lane = 0; lane < slice_lanes; ++lane) {
      const Size row = (slice * slice_lanes + lane) >> this->csr.lane_bits;
      const Size position = this->source(row, lane, step);
      padded = padded || position < 0;
      if (position < 0) continue;
      low = least(low, this->csr.columns[position] - row);
      high = greatest(high, this->csr.columns[position] - row);
    }
    bases[this->counts.steps()[slice] + step] = static_cast<std::uint32_t>(low);
    const Size spread = high < low ? 0 : high - low;
    if (spread >= EllSlice::padding(2)) return 4;
    if (spread >= EllSlice::padding(1)) return 2;
    return spread > 0 || padded ? 1 : 0;
  }
};

/// Moves the entries of a CSR matrix into a HYB whose bases and tails' tables are in place.
template <Real T>
struct FillSlices : Splitting<T> {
  using Result = Nothing;

  SparseLayout<T> hyb;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    team.for_each(hyb.slices() * slice_lanes, [&](Size i) { fill_lane(i / slice_lanes, i % slice_lanes); });
    constexpr Size helpers = 8;
    team.for_each(hyb.tails.bins.all_pieces() * helpers,
                  [&](Size i) { fill_piece(hyb.safe(hyb.tails.pieces[i / helpers]), i % helpers, helpers); });
    return {};
  }

 private:
  /// The arrays belong to the plan; only its products see them as read-only.
  template <Plain U>
  CHECKMAT_SHARED static U* writable(const void* array) {
    return static_cast<U*>(const_cast<void*>(array));
  }

  CHECKMAT_SHARED void fill_lane(Size slice, Size lane) const {
    const Size steps = this->steps_of(slice);
    const Size first_step = this->counts.steps()[slice];
    const Size first_sector = this->counts.sectors()[slice];
    const auto width = static_cast<std::uint16_t>(
        steps > 0 ? (this->counts.sectors()[slice + 1] - first_sector) / steps : 0);
    if (lane == 0) {
      writable<EllSlice>(hyb.ell)[slice] = {static_cast<std::uint32_t>(first_step),
                                            static_cast<std::uint32_t>(first_sector),
                                            static_cast<std::uint16_t>(steps), width};
    }
    const Size row = (slice * slice_lanes + lane) >> hyb.lane_bits;
    const std::byte* const deltas = hyb.deltas + first_sector * slice_lanes;
    for (Size step = 0; step < steps; ++step) {
      const Size from = this->source(row, lane, step);
      const Size to = step * slice_lanes + lane;
      const std::uint32_t delta =
          from < 0 ? ~0U
                   : static_cast<std::uint32_t>(this->csr.columns[from] - row) - hyb.bases[first_step + step];
      if (width == 1) writable<std::uint8_t>(deltas)[to] = static_cast<std::uint8_t>(delta);
      if (width == 2) writable<std::uint16_t>(deltas)[to] = static_cast<std::uint16_t>(delta);
      if (width == 4) writable<std::uint32_t>(deltas)[to] = delta;
      writable<T>(hyb.ell_values)[first_step * slice_lanes + to] = from < 0 ? T{0} : this->csr.values[from];
    }
  }

  CHECKMAT_SHARED void fill_piece(const Span& piece, Size first, Size stride) const {
    const Tail* const list = hyb.tails.list;
    const Tail tail =
        list[last_start(hyb.tails.count, piece.begin, [&](Size t) { return list[t].span.begin; })];
    if (tail.row < 0 || tail.row >= hyb.rows) return;
    const Size shift = this->csr.stored_span(tail.row).end - tail.span.end;
    const Span source = this->csr.safe(Span{piece.begin + shift, piece.end + shift});
    for (Size k = first; k < least(source.size(), piece.size()); k += stride) {
      writable<Index>(hyb.columns)[piece.begin + k] = this->csr.columns[source.begin + k];
      writable<T>(hyb.values)[piece.begin + k] = this->csr.values[source.begin + k];
    }
  }
};

}  // namespace checkmat::detail
