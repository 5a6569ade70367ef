#include "solvers/amg/rows.hpp"

#include <numeric>
#include <utility>

namespace checkmat::detail::amg {

void RowAccumulator::sort() {
  std::ranges::sort(used_, {}, [&](std::uint32_t slot) { return columns_[slot]; });
}

void RowAccumulator::grow() {
  ++bits_;
  const auto columns = std::exchange(columns_, std::vector<Index>(Size{1} << bits_, vacant));
  const auto sums = std::exchange(sums_, std::vector<double>(Size{1} << bits_));
  for (std::uint32_t& slot : used_) {
    const std::uint32_t old = std::exchange(slot, find(columns[slot]));
    columns_[slot] = columns[old];
    sums_[slot] = sums[old];
  }
}

Matrix with_lengths(Index cols, std::vector<Size> offsets, int threads) {
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  const Size entries = offsets.back();
  return {.rows = static_cast<Index>(offsets.size() - 1),
          .cols = cols,
          .offsets = std::move(offsets),
          .columns = long_vector<Index>(entries, threads),
          .values = long_vector<double>(entries, threads)};
}

Matrix join(Index cols, std::vector<Size> offsets, std::span<RowBatch> batches, int threads) {
  Matrix a = with_lengths(cols, std::move(offsets), threads);
  std::vector<Size> starts{0};
  for (const RowBatch& batch : batches) starts.push_back(starts.back() + std::ssize(batch.values));
  for_rows(static_cast<Index>(batches.size()), threads, [&](Index b) {
    const RowBatch batch = std::move(batches[b]);
    std::ranges::copy(batch.columns, a.columns.begin() + starts[b]);
    std::ranges::copy(batch.values, a.values.begin() + starts[b]);
  });
  return a;
}

namespace {

/// Some consecutive rows, and the range of their columns.
struct RowBand {
  Index begin = 0;
  Index end = 0;
  Index first_column = std::numeric_limits<Index>::max();
  Index last_column = -1;
};

std::vector<RowBand> row_bands(const Matrix& a, int threads) {
  constexpr Size height = 256;
  std::vector<RowBand> bands(divide_up(a.rows, height));
  for_rows(static_cast<Index>(bands.size()), threads, [&](Index b) {
    RowBand band{.begin = static_cast<Index>(b * height),
                 .end = static_cast<Index>(std::min<Size>((b + 1) * height, a.rows))};
    for (Size k = a.offsets[band.begin]; k < a.offsets[band.end]; ++k) {
      band.first_column = std::min(band.first_column, a.columns[k]);
      band.last_column = std::max(band.last_column, a.columns[k]);
    }
    bands[b] = band;
  });
  return bands;
}

/// Calls `visit(row, entry)`, with ascending rows in each column. Each thread takes a range of columns, and
/// picks its part out of the bands that reach into it.
template <std::invocable<Index, Size> Visit>
void for_entries_by_column(const Matrix& a, std::span<const RowBand> bands, int threads, const Visit& visit) {
  for_blocks(a.cols, threads, threads, [&](Index begin, Index end, int) {
    for (const RowBand& band : bands) {
      if (band.last_column < begin || band.first_column >= end) continue;
      for (Index i = band.begin; i < band.end; ++i) {
        for (Size k = a.offsets[i]; k < a.offsets[i + 1] && a.columns[k] < end; ++k) {
          if (a.columns[k] >= begin) visit(i, k);
        }
      }
    }
  });
}

}  // namespace

Matrix transposed(const Matrix& a, int threads) {
  const std::vector<RowBand> bands = row_bands(a, threads);
  std::vector<Size> lengths = long_vector<Size>(Size{a.cols} + 1, threads);
  for_entries_by_column(a, bands, threads, [&](Index, Size k) { ++lengths[a.columns[k] + 1]; });
  Matrix t = with_lengths(a.rows, std::move(lengths), threads);
  Unfilled<Size> ends(t.rows);
  for_rows(t.rows, threads, [&](Index j) { ends[j] = t.offsets[j]; });
  for_entries_by_column(a, bands, threads, [&](Index i, Size k) {
    const Size at = ends[a.columns[k]]++;
    t.columns[at] = i;
    t.values[at] = a.values[k];
  });
  return t;
}

}  // namespace checkmat::detail::amg
