#pragma once

// The CPU's fast product kernels: the sums of a piece of a tail, of a CSR row, and of the 32 rows of a slice.

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <checkmat/check/detail/checksum.hpp>
#include <checkmat/formats/detail/sparse_layout.hpp>

namespace checkmat::detail {

template <Real T, bool Checked>
class CpuSweep {
 public:
  using Slice = std::array<RowSums<T>, slice_lanes>;

  CpuSweep(const SparseLayout<T>& a, const T* x) : a_{a}, x_{x} {}

  [[nodiscard]] Digest digest() const { return digest_; }

  /// Sums piece k into its slot, in FP64.
  [[gnu::noinline]] void sum_piece(Size k) {
    const Piece piece = a_.tails.pieces[k];
    RunDigest run;
    run.add_offsets(piece.length, piece.slot);
    run.add_offsets(piece.begin, Size{0});
    const RowSums<double> sums = sum_run<double>(run, a_.safe(piece));
    if (piece.slot < a_.tails.slots()) (slot(piece.slot) = {}).merge(sums);
    close(run, ~k);
  }

  /// Adds up the parts of the kth tail that has any.
  [[gnu::noinline]] void join_parts(Size k) {
    const std::uint32_t stored = a_.tails.split[k];
    const std::uint32_t number = least(stored, a_.tails.count - 1);
    const Tail tail = a_.tails.list[number];
    RunDigest run;
    run.add_offsets(tail.span.begin, tail.span.end);
    run.add_offsets(stored, tail.first_part);
    const Span slots = a_.tails.part_slots(tail, a_.safe(tail.span));
    RowSums<double> sums;
    for (Size part = slots.begin; part < slots.end; ++part) sums.merge(slot(part));
    (slot(number) = {}).merge(sums);
    close(run, (Size{1} << 31) + k);
  }

  RowSums<T> csr_row(Size row) {
    const Span stored = a_.stored_span(row);
    RunDigest run;
    run.add_offsets(stored.begin, stored.end);
    RowSums<T> sums = sum_run<T>(run, a_.head(stored));
    add_tail(sums, run, row);
    close(run, row);
    return sums;
  }

  [[gnu::noinline]] Slice hyb_slice(Size slice) {
    const EllSlice ell = a_.ell[slice];
    RunDigest place;
    place.add_offsets(ell.first_step, ell.first_sector);
    place.add_offsets(std::uint32_t{ell.entries}, std::uint32_t{ell.width} + 256U * ell.packed_steps);
    if (ell.width == 1) return sum_slice<std::uint8_t, true>(slice, a_.safe(ell), place);
    if (ell.width == 2) return sum_slice<std::uint16_t, true>(slice, a_.safe(ell), place);
    if (ell.width == 4) return sum_slice<std::uint32_t, true>(slice, a_.safe(ell), place);
    return sum_slice<std::uint32_t, false>(slice, a_.safe(ell), place);
  }

 private:
  [[nodiscard]] RowSums<T>& slot(Size k) const { return a_.tails.template slot<RowSums<T>>(k); }

  template <Real Sum>
  void add(RowSums<Sum>& sums, RunDigest& run, Index column, T value) const {
    sums.template add<Checked>(value, a_.has_column(column) ? x_[column] : T{0});
    run.append(value, column);
  }

  template <Real Sum>
  RowSums<Sum> sum_run(RunDigest& run, const Span& span) const {
    RowSums<Sum> sums;
    for (Size position = span.begin; position < span.end; ++position)
      add(sums, run, a_.columns[position], a_.values[position]);
    return sums;
  }

  /// Row by row, the sums stay in registers; the slice itself stays in the first-level cache.
  template <std::unsigned_integral Delta, bool Stored>
  Slice sum_slice(Size slice, const EllSlice& ell, const RunDigest& place) {
    if (Stored && ell.packed_steps > 0) return sum_packed<Delta>(slice, ell, place);
    const Size steps = ell.stored_steps();
    const std::uint32_t* const bases = a_.bases + ell.first_step;
    const T* const values = a_.ell_values + Size{ell.first_step} * slice_lanes;
    const auto* const deltas =
        reinterpret_cast<const Delta*>(a_.deltas + Size{ell.first_sector} * slice_lanes);
    Slice rows;
    for (Size lane = 0; lane < slice_lanes; ++lane) {
      const Size row = slice * slice_lanes + lane;
      RowSums<T> sums;
      RunDigest run = place;
      for (Size step = 0; step < steps; ++step) {
        const Size position = step * slice_lanes + lane;
        add(sums, run,
            EllSlice::column(static_cast<std::uint32_t>(row), bases[step], Stored ? deltas[position] : 0,
                             EllSlice::padding(sizeof(Delta))),
            values[position]);
      }
      add_tail(sums, run, row);
      rows[static_cast<std::size_t>(lane)] = sums;
      close(run, row);
    }
    return rows;
  }

  /// Entry by entry, in the order in which they are stored.
  template <std::unsigned_integral Delta>
  Slice sum_packed(Size slice, const EllSlice& ell, RunDigest place) {
    const std::uint32_t* const masks = a_.masks_of(ell);
    const T* const values = a_.ell_values + Size{ell.first_step} * slice_lanes;
    const auto* const deltas =
        reinterpret_cast<const Delta*>(a_.deltas + Size{ell.first_sector} * slice_lanes);
    Slice rows;
    std::array<RunDigest, slice_lanes> runs;
    for (std::uint32_t step = 0, position = 0; step < ell.packed_steps; ++step) {
      place.append(masks[step], 0);
      for (std::uint32_t mask = masks[step]; mask != 0 && position < ell.entries;
           mask &= mask - 1, ++position) {
        const auto lane = static_cast<std::uint32_t>(std::countr_zero(mask));
        add(rows[lane], runs[lane],
            EllSlice::column(static_cast<std::uint32_t>(slice * slice_lanes) + lane,
                             EllSlice::packed_base(sizeof(Delta)), deltas[position],
                             EllSlice::padding(sizeof(Delta))),
            values[position]);
      }
    }
    close(place, (Size{3} << 30) + slice);
    for (std::uint32_t lane = 0; lane < slice_lanes; ++lane) {
      add_tail(rows[lane], runs[lane], slice * slice_lanes + lane);
      close(runs[lane], slice * slice_lanes + lane);
    }
    return rows;
  }

  void add_tail(RowSums<T>& sums, RunDigest& run, Size row) const {
    if (a_.tails.count == 0) return;
    const TailMarks marks = a_.tails.marks[row / slice_lanes];
    run.add_offsets(marks.rows, marks.first);
    if (const std::uint32_t tail = marks.tail_of(static_cast<std::uint32_t>(row % slice_lanes));
        tail < a_.tails.count)
      sums.merge(slot(tail));
  }

  /// Without checking nothing uses the runs, and the compiler drops them.
  void close(const RunDigest& run, Size position) {
    if constexpr (Checked) digest_ += Key{position}.of(run);
  }

  SparseLayout<T> a_;
  const T* x_;
  Digest digest_ = 0;
};

}  // namespace checkmat::detail
