#include "cholesky/analysis/pattern.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>

#include "cholesky/analysis/parallel.hpp"
#include "cholesky/analysis/validate.hpp"

namespace checkmat::detail {
namespace {

Pattern copy_rows(std::span<const Size> offsets, std::span<const Index> columns, int threads) {
  Pattern a;
  a.rows = static_cast<Index>(offsets.size() - 1);
  a.values = std::ssize(columns);
  a.offsets.resize(offsets.size());
  std::ranges::transform(offsets, a.offsets.begin(), [](Size offset) { return static_cast<Index>(offset); });
  a.columns = long_vector<Index>(a.values, threads);
  a.sources = long_vector<Index>(a.values, threads);
  for_ranges(static_cast<Index>(a.values), threads, [&](Index begin, Index end, int) {
    std::copy(columns.begin() + begin, columns.begin() + end, a.columns.begin() + begin);
    std::iota(a.sources.begin() + begin, a.sources.begin() + end, begin);
  });
  return a;
}

/// Sorts each row of a copy of the caller's, and chains the values of a column that it has more than once.
void sort_rows(Pattern& a, std::span<const Index> given, int threads) {
  for_ranges(a.rows, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      std::sort(a.sources.begin() + a.offsets[i], a.sources.begin() + a.offsets[i + 1],
                [&](Index p, Index q) { return std::pair{given[p], p} < std::pair{given[q], q}; });
      for (Index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) a.columns[k] = given[a.sources[k]];
    }
  });
  Index kept = 0;
  for (Index i = 0, k = 0, previous = -1; i < a.rows; ++i) {
    for (; k < a.offsets[i + 1]; ++k) {
      const Index source = a.sources[k];
      if (kept > a.offsets[i] && a.columns[kept - 1] == a.columns[k]) {
        if (a.next.empty()) a.next.assign(given.size(), -1);
        a.next[previous] = source;
      } else {
        a.columns[kept] = a.columns[k];
        a.sources[kept++] = source;
      }
      previous = source;
    }
    a.offsets[i + 1] = kept;
  }
  a.columns.resize(kept);
  a.sources.resize(kept);
}

/// Where the last of some ascending columns that is at most `column` lies, or the first; it has no branch to
/// mispredict.
Index search(const Pattern& a, Index row, Index column) {
  Index at = a.offsets[row];
  for (Index length = a.offsets[row + 1] - at; length > 1; length -= length / 2) {
    at += a.columns[at + length / 2] <= column ? length / 2 : 0;
  }
  return at;
}

/// Fills in `mirrors` if the pattern is symmetric and has its whole diagonal, and says whether it is so.
bool find_mirrors(Pattern& a, int threads) {
  std::vector<Index> mirrors = long_vector<Index>(std::ssize(a.columns), threads);
  std::atomic<Size> matched = 0;
  std::atomic<Index> diagonals = 0;
  for_ranges(a.rows, threads, [&](Index begin, Index end, int) {
    Size found = 0;
    Index found_diagonals = 0;
    for (Index i = begin; i < end; ++i) {
      for (Index k = a.offsets[i]; k < a.offsets[i + 1] && a.columns[k] <= i; ++k) {
        const Index j = a.columns[k];
        const Index image = search(a, j, i);
        if (image == a.offsets[j + 1] || a.columns[image] != i) return;
        mirrors[k] = a.sources[image];
        mirrors[image] = a.sources[k];
        found += i == j ? 1 : 2;
        found_diagonals += i == j ? 1 : 0;
      }
    }
    matched += found;
    diagonals += found_diagonals;
  });
  if (matched != std::ssize(a.columns) || diagonals != a.rows) return false;
  a.mirrors = std::move(mirrors);
  return true;
}

/// Each thread takes a range of columns, and picks its part out of every row.
Pattern transpose(const Pattern& a, int threads) {
  const auto for_entries = [&](const std::invocable<Index, Index> auto& visit) {
    for_blocks(a.rows, threads, threads, [&](Index begin, Index end, int) {
      for (Index i = 0; i < a.rows; ++i) {
        const auto row = a.row(i);
        if (row.empty() || row.back() < begin || row.front() >= end) continue;
        for (auto at = std::ranges::lower_bound(row, begin); at != row.end() && *at < end; ++at) {
          visit(i, a.offsets[i] + static_cast<Index>(at - row.begin()));
        }
      }
    });
  };
  Pattern t;
  t.offsets.resize(a.offsets.size());
  for_entries([&](Index, Index k) { ++t.offsets[a.columns[k] + 1]; });
  std::partial_sum(t.offsets.begin(), t.offsets.end(), t.offsets.begin());
  t.columns = long_vector<Index>(std::ssize(a.columns), threads);
  t.sources = long_vector<Index>(std::ssize(a.columns), threads);
  std::vector<Index> ends = t.offsets;
  for_entries([&](Index i, Index k) {
    const Index at = ends[a.columns[k]]++;
    t.columns[at] = i;
    t.sources[at] = a.sources[k];
  });
  return t;
}

/// Calls `visit(column, its source in a, its source in t)` along row i of a + t + I.
template <std::invocable<Index, Index, Index> Visit>
void merge_row(const Pattern& a, const Pattern& t, Index i, const Visit& visit) {
  const Index none = a.rows;
  for (Index p = a.offsets[i], q = t.offsets[i], diagonal = i;;) {
    const Index in_a = p < a.offsets[i + 1] ? a.columns[p] : none;
    const Index in_t = q < t.offsets[i + 1] ? t.columns[q] : none;
    const Index j = std::min({in_a, in_t, diagonal});
    if (j == none) return;
    if (j == diagonal) diagonal = none;
    visit(j, j == in_a ? a.sources[p++] : -1, j == in_t ? t.sources[q++] : -1);
  }
}

Pattern symmetrise(Pattern a, Triangle triangle, int threads) {
  const Pattern t = transpose(a, threads);
  Pattern sum;
  sum.rows = a.rows;
  sum.values = a.values;
  sum.next = std::move(a.next);
  sum.offsets.resize(a.offsets.size());
  for_ranges(a.rows, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i)
      merge_row(a, t, i, [&](Index, Index, Index) { ++sum.offsets[i + 1]; });
  });
  const Size entries = std::accumulate(sum.offsets.begin(), sum.offsets.end(), Size{0});
  validate_entries(entries, "entries with its diagonal and both triangles");
  std::partial_sum(sum.offsets.begin(), sum.offsets.end(), sum.offsets.begin());

  const bool full = triangle == Triangle::full;
  sum.columns = long_vector<Index>(entries, threads);
  sum.sources = long_vector<Index>(entries, threads);
  if (full) sum.mirrors = long_vector<Index>(entries, threads);
  for_ranges(a.rows, threads, [&](Index begin, Index end, int) {
    for (Index i = begin, k = sum.offsets[begin]; i < end; ++i) {
      merge_row(a, t, i, [&](Index j, Index source, Index mirror) {
        if (full) sum.mirrors[k] = mirror;
        sum.sources[k] = full ? source : std::max(source, mirror);
        sum.columns[k++] = j;
      });
    }
  });
  return sum;
}

}  // namespace

Pattern make_pattern(std::span<const Size> offsets, std::span<const Index> columns, Triangle triangle,
                     int threads) {
  threads = threads_for(std::ssize(offsets) + std::ssize(columns), threads);
  const bool ascending = validate_pattern(offsets, columns, triangle, threads);
  Pattern stored = copy_rows(offsets, columns, threads);
  if (!ascending) sort_rows(stored, columns, threads);
  if (triangle == Triangle::full && find_mirrors(stored, threads)) return stored;
  return symmetrise(std::move(stored), triangle, threads);
}

}  // namespace checkmat::detail
