#include "assembly.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <tuple>
#include <utility>

#include "memory.hpp"

namespace checkmat::detail {
namespace {

/// A stable counting sort by row. `for_each(take)` calls take(row, column, value) on every entry, and is run
/// twice.
template <class ForEach>
CsrMatrix<double> gather_rows(Index rows, Index cols, ForEach for_each) {
  CsrMatrix<double> matrix;
  matrix.rows = rows;
  matrix.cols = cols;
  // cursor[i] counts row i − 1, then is the start of row i, and ends as the end of row i.
  resize_large(matrix.offsets, Size{rows} + 2);
  Size* const cursor = matrix.offsets.data() + 1;
  for_each([&](Index row, Index /*column*/, double /*value*/) { ++cursor[Size{row} + 1]; });
  std::partial_sum(matrix.offsets.begin(), matrix.offsets.end(), matrix.offsets.begin());
  resize_large(matrix.columns, matrix.offsets.back());
  resize_large(matrix.values, matrix.offsets.back());
  for_each([&](Index row, Index column, double value) {
    const auto k = static_cast<std::size_t>(cursor[row]++);
    matrix.columns[k] = column;
    matrix.values[k] = value;
  });
  matrix.offsets.pop_back();
  return matrix;
}

/// Stable. Insertion suits the short rows of most matrices.
void sort_row(Index* columns, double* values, Size length) {
  constexpr Size short_row = 48;
  if (length <= short_row) {
    for (Size k = 1; k < length; ++k) {
      for (Size at = k; at > 0 && columns[at - 1] > columns[at]; --at) {
        std::swap(columns[at - 1], columns[at]);
        std::swap(values[at - 1], values[at]);
      }
    }
  } else if (!std::is_sorted(columns, columns + length)) {
    std::vector<std::tuple<Index, Size, double>> row;
    row.reserve(static_cast<std::size_t>(length));
    for (Size k = 0; k < length; ++k) row.emplace_back(columns[k], k, values[k]);
    std::ranges::sort(row);
    for (const auto& [column, place, value] : row) {
      *columns++ = column;
      *values++ = value;
    }
  }
}

void sort_and_sum_duplicates(CsrMatrix<double>& matrix) {
  Index* const columns = matrix.columns.data();
  double* const values = matrix.values.data();
  Size kept = 0;
  Size begin = 0;
  for (Size& end : matrix.offsets) {
    sort_row(columns + begin, values + begin, end - begin);
    for (Size k = begin; k < end; ++k) {
      if (k > begin && columns[k] == columns[kept - 1]) {
        values[kept - 1] += values[k];
      } else {
        columns[kept] = columns[k];
        values[kept++] = values[k];
      }
    }
    begin = std::exchange(end, kept);
  }
  matrix.columns.resize(static_cast<std::size_t>(kept));
  matrix.values.resize(matrix.columns.size());
}

}  // namespace

Assembly::Assembly(const Header& header, const LineReader& reader) : header_{header}, reader_{&reader} {
  reserve_large(entries_, header.entries);
}

// A file that says "symmetric" and lists both a_ij and a_ji could mean their sum or either one.
void Assembly::require_one_triangle() const {
  if (upper_lines_.empty()) return;
  std::vector<std::pair<Index, Index>> lower;
  for (const Entry& entry : entries_) {
    if (entry.row > entry.column) lower.emplace_back(entry.row, entry.column);
  }
  std::ranges::sort(lower);
  auto line = upper_lines_.begin();
  for (const auto& [row, column, value] : entries_) {
    if (row >= column) continue;
    if (std::ranges::binary_search(lower, std::pair{column, row})) {
      reader_->fail_at(*line, "entry (" + std::to_string(row + 1) + ", " + std::to_string(column + 1) +
                                  ") and its mirror image are both stored, but the header says that only "
                                  "one triangle is: drop one triangle, or declare the matrix general");
    }
    ++line;
  }
}

CsrMatrix<double> Assembly::finish() const {
  require_one_triangle();
  const bool mirrored = header_.symmetry != Symmetry::general;
  const bool negated = header_.symmetry == Symmetry::skew;
  CsrMatrix<double> matrix = gather_rows(header_.rows, header_.cols, [&](auto take) {
    for (const auto& [i, j, value] : entries_) {
      take(i, j, value);
      if (mirrored && i != j) take(j, i, negated ? -value : value);
    }
  });
  sort_and_sum_duplicates(matrix);
  return matrix;
}

CsrMatrix<double> to_sparse(const DenseMatrix<double>& dense) {
  return gather_rows(dense.rows, dense.cols, [&](auto take) {
    auto value = dense.values.begin();
    for (Index column = 0; value != dense.values.end(); ++column) {
      for (Index row = 0; row < dense.rows; ++row, ++value) {
        if (*value != 0) take(row, column, *value);
      }
    }
  });
}

DenseMatrix<double> to_dense(const CsrMatrix<double>& sparse) {
  const auto rows = static_cast<std::size_t>(sparse.rows);
  std::vector<double> values(rows * static_cast<std::size_t>(sparse.cols));
  std::size_t k = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    for (; std::cmp_less(k, sparse.offsets[row + 1]); ++k) {
      values[row + static_cast<std::size_t>(sparse.columns[k]) * rows] = sparse.values[k];
    }
  }
  return {.rows = sparse.rows, .cols = sparse.cols, .values = std::move(values)};
}

}  // namespace checkmat::detail
