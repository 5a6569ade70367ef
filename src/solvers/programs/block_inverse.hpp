#pragma once

#include <cmath>

#include <checkmat/ops/detail/survey.hpp>

namespace checkmat::detail {

/// Writes the inverses of a matrix's diagonal blocks as CSR arrays. Each block is scaled to a unit diagonal
/// and factored, B = L·Lᵀ; the inverse L⁻ᵀ·L⁻¹ is then exactly symmetric, and positive definite by
/// construction.
template <Real T>
struct InvertBlocks {
  struct Result {
    Digest content = 0;          ///< the sum of entry_digest()
    Size unusable_row = no_row;  ///< the first whose diagonal is not positive

    CHECKMAT_SHARED void merge(const Result& other) {
      content += other.content;
      unusable_row = least(unusable_row, other.unusable_row);
    }

    bool operator==(const Result&) const = default;
  };

  SparseLayout<T> a;
  Size block = 1;
  double* dense = nullptr;   ///< scratch: `block` elements for each row
  double* scales = nullptr;  ///< scratch: one for each row
  Size* offsets = nullptr;
  Index* columns = nullptr;
  T* values = nullptr;

  [[nodiscard]] static Size entries(Size rows, Size block) {
    return (rows - rows % block) * block + rows % block * (rows % block);
  }

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result result;
    team.for_each(a.rows, [&](Size row) { gather(row, result); });
    team.sync();
    team.for_each(divide_up(a.rows, block), [&](Size k) {
      if (!invert_factor(k * block)) make_identity(k * block);
    });
    team.sync();
    if (team.leader()) offsets[0] = 0;
    team.for_each(a.rows, [&](Size row) { write_row(row, result); });
    return team.reduce(result);
  }

 private:
  [[nodiscard]] CHECKMAT_SHARED Size width(Size first) const { return least(block, a.rows - first); }
  [[nodiscard]] CHECKMAT_SHARED double& at(Size first, Size i, Size j) const {
    return dense[(first + i) * block + j];
  }

  CHECKMAT_SHARED void gather(Size row, Result& result) const {
    const Size i = row % block;
    const Size first = row - i;
    for (Size j = 0; j <= i; ++j) at(first, i, j) = 0;
    a.for_each_entry(row, [&](Index column, T value) {
      if (column >= first && column <= row) at(first, i, column - first) += static_cast<double>(value);
    });
    const double diagonal = at(first, i, i);
    if (diagonal <= 0) result.merge({.content = 0, .unusable_row = row});
    scales[row] = diagonal <= 0 ? 1 : 1 / std::sqrt(diagonal);
  }

  /// Replaces a block's lower triangle by L⁻¹, row by row: with y = L⁻¹b over the rows so far, the next row
  /// is (−yᵀL⁻¹, 1) over √(1 − yᵀy). False if the block is indefinite, or rounding to T could make its
  /// inverse so.
  [[nodiscard]] CHECKMAT_SHARED bool invert_factor(Size first) const {
    double trace = 0;
    CHECKMAT_NO_UNROLL
    for (Size i = 0; i < width(first); ++i) {
      double pivot = 1;
      for (Size j = i - 1; j >= 0; --j) {
        double y = 0;
        CHECKMAT_NO_UNROLL
        for (Size k = 0; k <= j; ++k)
          y += at(first, j, k) * (at(first, i, k) * scales[first + i] * scales[first + k]);
        at(first, i, j) = y;
        pivot -= y * y;
      }
      if (!(pivot > 0)) return false;
      const double inverse = at(first, i, i) = 1 / std::sqrt(pivot);
      trace += inverse * inverse;
      for (Size j = 0; j < i; ++j) {
        double sum = 0;
        CHECKMAT_NO_UNROLL
        for (Size k = j; k < i; ++k) sum -= at(first, i, k) * at(first, k, j);
        at(first, i, j) = sum * inverse;
        trace += at(first, i, j) * at(first, i, j);
      }
    }
    return trace * static_cast<double>(unit_roundoff<T>) * static_cast<double>(4 * block * block) <= 1;
  }

  CHECKMAT_SHARED void make_identity(Size first) const {
    for (Size i = 0; i < width(first); ++i) {
      CHECKMAT_NO_UNROLL
      for (Size j = 0; j <= i; ++j) at(first, i, j) = i == j ? 1 : 0;
    }
  }

  CHECKMAT_SHARED void write_row(Size row, Result& result) const {
    const Size i = row % block;
    const Size first = row - i;
    const Size begin = first * block + i * width(first);
    offsets[row + 1] = begin + width(first);
    for (Size j = 0; j < width(first); ++j) {
      double sum = 0;
      CHECKMAT_NO_UNROLL
      for (Size k = greatest(i, j); k < width(first); ++k)
        sum = multiply_add(at(first, k, i), at(first, k, j), sum);
      const auto column = static_cast<Index>(first + j);
      const auto value = static_cast<T>(sum * (scales[row] * scales[column]));
      columns[begin + j] = column;
      values[begin + j] = value;
      result.content += entry_digest(row, column, value);
    }
  }
};

}  // namespace checkmat::detail
