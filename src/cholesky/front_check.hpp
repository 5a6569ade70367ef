#pragma once

// The checksum of a front. The matrix is scaled by powers of two to a diagonal in [1, 4), and each row has a
// weight w in ±[1, 2). From front = panel·panelᵀ + update,
//
//   Σ predictions of its pivots + Σ wᵀ·update·w of its children = ‖panelᵀ·w‖² + wᵀ·update·w,
//
// where a pivot's prediction is its share of wᵀ·A·w. The right side is summed in FP64 as the results are
// written, so one number covers assembly, elimination and update, and is handed on to the parent. No element
// of a positive definite front exceeds 4, so the thresholds depend on sizes alone, which no fault can widen.

#include <cmath>
#include <cstdint>

#include <checkmat/check/detail/checksum.hpp>
#include <checkmat/check/detail/digest.hpp>

#include "cholesky/front.hpp"

namespace checkmat::detail {

[[nodiscard]] CHECKMAT_SHARED double front_weight(Index row) { return row_weight(row, 1); }

/// The share of element (i, j) of a front's panel, i ≥ j, in the panel's digest.
template <Real T>
[[nodiscard]] CHECKMAT_SHARED Digest panel_digest(const Front& front, Index i, Index j, T value) {
  return Key{static_cast<std::uint32_t>(i) +
             static_cast<std::uint32_t>(j) * static_cast<std::uint32_t>(front.rows())}
      .of(value);
}

/// Whether the square root of a pivot may be taken.
template <Real T>
[[nodiscard]] CHECKMAT_SHARED bool is_good_pivot(T pivot) {
  return pivot >= std::numeric_limits<T>::min() && pivot <= T{8};
}

/// Whether a diagonal element of an update leaves room for a good pivot. This stops an indefinite matrix
/// before its elements outgrow the thresholds.
template <Real T>
[[nodiscard]] CHECKMAT_SHARED bool is_good_update(T diagonal) {
  return diagonal >= T{-8};
}

/// What a front leaves behind. All zero before it runs.
struct FrontRecord {
  double update_sum = 0;  ///< wᵀ·update·w
  double gap = 0;         ///< the checksum's right side, less its left
  Digest digest = 0;      ///< of the panel
  std::uint32_t bad = 0;  ///< ~i for the first row i with a bad pivot or update, so that a maximum finds it
  std::uint32_t unused = 0;

  [[nodiscard]] CHECKMAT_SHARED Index bad_row() const { return static_cast<Index>(~bad); }  // −1 if none
};

/// The gap that rounding cannot reach, even if it is biased. One that repeats and is smaller is accepted.
template <Real T>
[[nodiscard]] CHECKMAT_SHARED double gap_limit(const Front& front) {
  return 16 * static_cast<double>(unit_roundoff<T>) * front.rows() * (16.0 + front.pivots + front.children);
}

/// The part of the threshold that is for the checksum's own rounding.
[[nodiscard]] CHECKMAT_SHARED double summing_allowance(const Front& front) {
  return 64 * unit_roundoff<double> * front.rows();
}

/// The gap that rounding seldom reaches. A larger one is a suspicion, which a replay settles.
template <Real T>
[[nodiscard]] CHECKMAT_SHARED double gap_threshold(const Front& front) {
  const double terms = front.rows() * (16.0 + front.pivots + front.children);
  return 16 * static_cast<double>(unit_roundoff<T>) * std::sqrt(terms) + summing_allowance(front);
}

/// Whether the factorisation must stop after this front's stage.
template <Real T>
[[nodiscard]] CHECKMAT_SHARED bool is_troubled(const Front& front, const FrontRecord& record, bool lenient) {
  if (record.bad != 0) return true;
  const double gap = std::fabs(record.gap);
  if (gap <= summing_allowance(front)) return false;  // below both bounds, and it spares a square root
  return !(gap <= (lenient ? gap_limit<T>(front) : gap_threshold<T>(front)));
}

}  // namespace checkmat::detail
