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
    const Span span = a_.safe(noted(a_.stored_span(row), row));
    const Size split = least(span.end, span.begin + max_lane_entries);
    RowSums<T> sums;
    for (Size position = span.begin; position < split; ++position) add(sums, position);
    if (split < span.end) {
      RowSums<double> rest;
      for (Size position = split; position < span.end; ++position) add(rest, position);
      sums.merge(rest);
    }
    return sums;
  }

  Slice hyb_slice(Size slice) {
    const Span ell = a_.safe(noted(a_.stored_span(slice), slice));
    const Size steps = ell.size() / slice_lanes;
    Slice rows;
    // Row by row, the sums stay in registers; the slice itself stays in the first-level cache.
    for (std::size_t lane = 0; lane < rows.size(); ++lane) {
      RowSums<T> sums;
      for (Size step = 0; step < steps; ++step)
        add(sums, ell.begin + step * slice_lanes + static_cast<Size>(lane));
      rows[lane] = sums;
    }
    if (!a_.has_overflow()) return rows;

    const Span coo = a_.safe_overflow(noted(a_.stored_overflow(slice), slice + a_.slices()));
    for (Size position = coo.begin; position < coo.end;) {
      const Index row = a_.overflow_rows[position - a_.main_entries];
      RowSums<double> rest;
      for (; position < coo.end && a_.overflow_rows[position - a_.main_entries] == row; ++position) {
        add(rest, position);
        if constexpr (Checked) digest_ += Key{~position}.of(row);
      }
      rows[static_cast<std::size_t>(row) % slice_lanes].merge(rest);
    }
    return rows;
  }

 private:
  template <Real Sum>
  void add(RowSums<Sum>& sums, Size position) {
    const Index column = a_.columns[position];
    const T value = a_.values[position];
    sums.template add<Checked>(value, a_.has_column(column) ? x_[column] : T{0});
    if constexpr (Checked) digest_ += Key{position}.of(value, column);
  }

  Span noted(const Span& span, Size index) {
    if constexpr (Checked) digest_ += offsets_digest(index, span.begin, span.end);
    return span;
  }

  SparseLayout<T> a_;
  const T* x_;
  Digest digest_ = 0;
};

}  // namespace checkmat::detail
