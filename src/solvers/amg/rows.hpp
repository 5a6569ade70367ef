#pragma once

// Sparse matrices, built row by row in parallel. One thread sums a row, in an order that the operands fix, so
// the bits do not depend on the number of threads.

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <checkmat/formats/csr.hpp>

#include "cholesky/analysis/parallel.hpp"

namespace checkmat::detail::amg {

using Matrix = CsrMatrix<double>;

template <class T>
struct UnfilledAllocator : std::allocator<T> {
  void construct(T*) const noexcept {}
};

/// A vector that starts without values, so that the threads which write it share its page faults.
template <class T>
using Unfilled = std::vector<T, UnfilledAllocator<T>>;

template <std::invocable<Index> Body>
void for_rows(Index rows, int threads, const Body& body) {
  for_ranges(rows, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

template <std::predicate<Index> Test>
[[nodiscard]] bool all_rows(Index rows, int threads, const Test& test) {
  std::atomic<bool> all = true;
  for_rows(rows, threads, [&](Index i) {
    if (!test(i)) all.store(false, std::memory_order_relaxed);
  });
  return all;
}

/// The sums of one row by column, in a hash table that grows with the row and not with the matrix.
class RowAccumulator {
 public:
  void add(Index column, double value) {
    const std::uint32_t slot = find(column);
    if (columns_[slot] == column) {
      sums_[slot] += value;
      return;
    }
    columns_[slot] = column;
    sums_[slot] = value;
    used_.push_back(slot);
    if (4 * used_.size() > columns_.size()) grow();
  }

  [[nodiscard]] Size size() const { return std::ssize(used_); }

  /// Calls `visit(column, sum)` in the order of first arrival, and empties the row.
  template <std::invocable<Index, double> Visit>
  void drain(const Visit& visit) {
    for (const std::uint32_t slot : used_) {
      visit(columns_[slot], sums_[slot]);
      columns_[slot] = vacant;
    }
    used_.clear();
  }

  /// Makes drain() go by ascending columns.
  void sort();

 private:
  static constexpr Index vacant = -1;

  [[nodiscard]] std::uint32_t find(Index column) const {
    std::uint32_t slot = (static_cast<std::uint32_t>(column) * 0x9E3779B1U) >> (32 - bits_);
    while (columns_[slot] != column && columns_[slot] != vacant) slot = (slot + 1) & (~0U >> (32 - bits_));
    return slot;
  }

  void grow();

  int bits_ = 10;
  std::vector<Index> columns_ = std::vector<Index>(Size{1} << bits_, vacant);
  std::vector<double> sums_ = std::vector<double>(Size{1} << bits_);
  std::vector<std::uint32_t> used_;
};

/// The entries of some consecutive rows.
struct RowBatch {
  std::vector<Index> columns;
  std::vector<double> values;
};

/// A matrix with room for its entries; `offsets` comes with 0 and then the length of each row.
[[nodiscard]] Matrix with_lengths(Index cols, std::vector<Size> offsets, int threads);

/// The same, filled from the batches, which it frees.
[[nodiscard]] Matrix join(Index cols, std::vector<Size> offsets, std::span<RowBatch> batches, int threads);

/// `sum(i, row, spare)` adds up row i, and leaves `spare` empty. Gives up beyond `limit` entries.
template <std::invocable<Index, RowAccumulator&, RowAccumulator&> Sum>
[[nodiscard]] std::optional<Matrix> build_within(Size limit, Index rows, Index cols, int threads,
                                                 const Sum& sum) {
  struct alignas(64) Desk {
    RowAccumulator row, spare;
    RowBatch batch;
  };
  std::vector<Desk> desks(threads);
  std::vector<RowBatch> batches(std::min(rows, std::max(16 * threads, rows / 4096)));
  std::vector<Size> offsets = long_vector<Size>(Size{rows} + 1, threads);
  std::atomic<Size> entries = 0;
  const auto count = static_cast<Index>(batches.size());
  for_blocks(count, count, threads, [&](Index b, Index, int thread) {
    Desk& desk = desks[thread];
    desk.batch.columns.clear();
    desk.batch.values.clear();
    const Size room = limit - entries;
    const Size end = Size{rows} * (b + 1) / count;
    for (Size i = Size{rows} * b / count; i < end && std::ssize(desk.batch.values) <= room; ++i) {
      sum(static_cast<Index>(i), desk.row, desk.spare);
      offsets[i + 1] = desk.row.size();
      desk.row.sort();
      desk.row.drain([&](Index column, double value) {
        desk.batch.columns.push_back(column);
        desk.batch.values.push_back(value);
      });
    }
    entries += std::ssize(desk.batch.values);
    batches[b] = desk.batch;
  });
  if (entries > limit) return std::nullopt;
  return join(cols, std::move(offsets), batches, threads);
}

/// `sum(i, row)` adds up row i.
template <std::invocable<Index, RowAccumulator&> Sum>
[[nodiscard]] Matrix build_rows(Index rows, Index cols, int threads, const Sum& sum) {
  return build_within(std::numeric_limits<Size>::max(), rows, cols, threads,
                      [&](Index i, RowAccumulator& row, RowAccumulator&) { sum(i, row); })
      .value_or(Matrix{});
}

/// row += factor · (row i of a).
inline void add_row(RowAccumulator& row, double factor, const Matrix& a, Index i) {
  for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) row.add(a.columns[k], factor * a.values[k]);
}

/// The columns of `a` must ascend.
[[nodiscard]] Matrix transposed(const Matrix& a, int threads);

}  // namespace checkmat::detail::amg
