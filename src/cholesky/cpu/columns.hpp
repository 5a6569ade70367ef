#pragma once

// Loops that a factorisation and a solve share.

#include <bit>
#include <concepts>
#include <cstdint>

#include "cholesky/front_check.hpp"

namespace checkmat::detail {

[[nodiscard]] inline const Cut* cuts_of_child(const FrontTables& tables, const Front& front, Index child) {
  return tables.cuts + front.cuts + Size{child} * front.row_tiles();
}

/// Calls visit(r, i) in order for each row r of a child's update whose row i in the front lies in
/// `first_tile` or later.
void for_each_row_of_child(const FrontTables& tables, const Front& front, Index child, Index first_tile,
                           std::invocable<Index, Index> auto&& visit) {
  const Cut* const cuts = cuts_of_child(tables, front, child);
  for (Index t = first_tile; t < front.row_tiles(); ++t) {
    Index r = cuts[t].first;
    for (std::uint64_t mask = cuts[t].mask; mask != 0; mask &= mask - 1)
      visit(r++, front.tile_start(t) + std::countr_zero(mask));
  }
}

/// The share of column j in its panel's digest.
template <Real T>
[[nodiscard, gnu::always_inline]] inline Digest column_digest(const Front& front, Index j, const T* column) {
  const T* const lower = column + front.padded(front.pivots);
  Digest sum = 0;
  for (Index i = j; i < front.pivots; ++i) sum += panel_digest(front, i, j, column[i]);
  for (Index i = 0; i < front.below; ++i) sum += panel_digest(front, front.pivots + i, j, lower[i]);
  return sum;
}

/// Σ a[i]·x[i·Stride] in the precision of x. Lanes, and then blocks, keep the chains of additions short.
template <Index Stride = 1, Real T, Real Sum>
[[nodiscard, gnu::always_inline]] inline Sum blocked_dot(const T* a, const Sum* x, Size length) {
  constexpr Size lanes = 8;
  constexpr Size block = 32 * lanes;
  Sum total = 0;
  Size i = 0;
  while (i + lanes <= length) {
    Sum sums[lanes]{};
    for (const Size end = least(i + block, length); i + lanes <= end; i += lanes) {
#pragma omp simd
      for (Size l = 0; l < lanes; ++l) sums[l] += static_cast<Sum>(a[i + l]) * x[(i + l) * Stride];
    }
    total += ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
  }
  Sum tail = 0;
  for (; i < length; ++i) tail += static_cast<Sum>(a[i]) * x[i * Stride];
  return total + tail;
}

}  // namespace checkmat::detail
