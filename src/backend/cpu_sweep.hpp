#pragma once

// The CPU's fast product kernels: the sums of one CSR row, and of the 32 rows of one HYB slice.

#include <array>
#include <cstddef>

#include <checkmat/check/checksum.hpp>
#include <checkmat/formats/sparse_layout.hpp>

namespace checkmat::detail {

template <Real T, bool Checked>
class CpuSweep {
 public:
  using Slice = std::array<RowSums<T>, slice_lanes>;

  CpuSweep(const SparseLayout<T>& a, const T* x) : a_{a}, x_{x} {}

  [[nodiscard]] Digest digest() const { return digest_; }

  RowSums<T> csr_row(Size row) {
    RunDigest run;
    const Span span = a_.safe(noted(run, a_.stored_span(row)));
    const Size split = least(span.end, span.begin + max_lane_entries);
    RowSums<T> sums;
    for (Size position = span.begin; position < split; ++position) add(sums, run, position);
    if (split < span.end) {
      RowSums<double> rest;
      for (Size position = split; position < span.end; ++position) add(rest, run, position);
      sums.merge(rest);
    }
    close(run, row);
    return sums;
  }

  Slice hyb_slice(Size slice) {
    RunDigest indices;  // and the COO part
    const Span ell = a_.safe(noted(indices, a_.stored_span(slice)));
    const Size steps = ell.size() / slice_lanes;
    Slice rows;
    // Row by row, the sums stay in registers; the slice itself stays in the first-level cache.
    for (Size lane = 0; lane < slice_lanes; ++lane) {
      RowSums<T> sums;
      RunDigest run;
      for (Size step = 0; step < steps; ++step) add(sums, run, ell.begin + step * slice_lanes + lane);
      rows[static_cast<std::size_t>(lane)] = sums;
      close(run, slice * slice_lanes + lane);
    }

    const Span coo = a_.has_overflow() ? a_.safe_overflow(noted(indices, a_.stored_overflow(slice))) : Span{};
    for (Size position = coo.begin; position < coo.end;) {
      const Index row = a_.overflow_rows[position - a_.main_entries];
      RowSums<double> rest;
      for (; position < coo.end && a_.overflow_rows[position - a_.main_entries] == row; ++position) {
        indices.add(1, row, 0);
        add(rest, indices, position);
      }
      rows[static_cast<std::size_t>(row) % slice_lanes].merge(rest);
    }
    close(indices, ~slice);
    return rows;
  }

 private:
  template <Real Sum>
  void add(RowSums<Sum>& sums, RunDigest& run, Size position) const {
    const Index column = a_.columns[position];
    const T value = a_.values[position];
    sums.template add<Checked>(value, a_.has_column(column) ? x_[column] : T{0});
    run.append(value, column);
  }

  static Span noted(RunDigest& run, const Span& span) {
    run.add_offsets(span.begin, span.end);
    return span;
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
