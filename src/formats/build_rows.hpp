#pragma once

#include <concepts>
#include <numeric>

#include <checkmat/formats/csr.hpp>

#include "memory.hpp"
#include "model_part.hpp"

namespace checkmat::detail {

/// Builds a matrix in parallel: length(i) counts row i, and fill(i, columns, values) writes it. Neither may
/// throw. Rows are dealt out on demand, since a few may hold much of the matrix.
template <std::invocable<Index> Length, std::invocable<Index, Index*, double*> Fill>
[[nodiscard]] CsrMatrix<double> build_rows(Index rows, Index cols, const Length& length, const Fill& fill) {
  CsrMatrix<double> matrix;
  matrix.rows = rows;
  matrix.cols = cols;
  resize_large(matrix.offsets, Size{rows} + 1);
  Size* const offsets = matrix.offsets.data();

#pragma omp parallel for schedule(dynamic, 256)
  for (Size i = 0; i < rows; ++i) offsets[i + 1] = length(static_cast<Index>(i));
  std::partial_sum(matrix.offsets.begin(), matrix.offsets.end(), matrix.offsets.begin());

  resize_large(matrix.columns, matrix.offsets.back());
  resize_large(matrix.values, matrix.offsets.back());
#pragma omp parallel for schedule(dynamic, 256)
  for (Size i = 0; i < rows; ++i) {
    fill(static_cast<Index>(i), matrix.columns.data() + offsets[i], matrix.values.data() + offsets[i]);
  }
  return matrix;
}

/// The same for some rows of a larger matrix, by their numbers there.
template <std::invocable<Index> Length, std::invocable<Index, Index*, double*> Fill>
[[nodiscard]] CsrMatrix<double> build_range(RowRange rows, Index cols, const Length& length,
                                            const Fill& fill) {
  return build_rows(
      rows.last - rows.first, cols, [&](Index i) { return length(rows.first + i); },
      [&](Index i, Index* columns, double* values) { fill(rows.first + i, columns, values); });
}

}  // namespace checkmat::detail
