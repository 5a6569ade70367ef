#include "solvers/amg/host_copy.hpp"

#include <utility>
#include <vector>

#include <checkmat/ops/detail/survey.hpp>

#include "solvers/amg/rows.hpp"

namespace checkmat::detail {

template <Real T>
HostCopy unpack(const SparseLayout<T>& a, int threads) {
  struct alignas(64) Facts {
    Digest content = 0;
    bool finite = true;
    Size unusable_row = no_row;
  };
  threads = threads_for(Size{a.steps} * slice_lanes + a.entries, threads);
  std::vector<Size> lengths = long_vector<Size>(Size{a.rows} + 1, threads);
  amg::for_rows(a.rows, threads, [&](Index i) { a.for_each_entry(i, [&](Index, T) { ++lengths[i + 1]; }); });

  HostCopy copy{.matrix = amg::with_lengths(a.cols, std::move(lengths), threads)};
  CsrMatrix<double>& m = copy.matrix;
  std::vector<Facts> found(threads);
  for_ranges(a.rows, threads, [&](Index begin, Index end, int thread) {
    Facts& facts = found[thread];
    for (Index i = begin; i < end; ++i) {
      Size k = m.offsets[i];
      double diagonal = 0;
      a.for_each_entry(i, [&](Index column, T value) {
        if (k == m.offsets[i + 1]) return;
        m.columns[k] = column;
        m.values[k++] = value;
        diagonal += column == i ? static_cast<double>(value) : 0;
        facts.content += entry_digest(i, column, value);
        facts.finite = facts.finite && is_finite(value);
      });
      if (diagonal <= 0) facts.unusable_row = least<Size>(facts.unusable_row, i);
    }
  });
  for (const Facts& facts : found) {
    copy.content += facts.content;
    copy.finite = copy.finite && facts.finite;
    copy.unusable_row = least(copy.unusable_row, facts.unusable_row);
  }
  return copy;
}

template HostCopy unpack(const SparseLayout<float>&, int);
template HostCopy unpack(const SparseLayout<double>&, int);

CsrMatrix<double> shifted_triangle(const CsrMatrix<double>& a, double shift) {
  return amg::build_rows(a.rows, a.cols, 1, [&](Index i, amg::RowAccumulator& row) {
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (a.columns[k] <= i)
        row.add(a.columns[k], a.columns[k] == i ? (1 + shift) * a.values[k] : a.values[k]);
    }
  });
}

}  // namespace checkmat::detail
