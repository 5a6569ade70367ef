#pragma once

// What the set-up needs to know about a square matrix before it works on it.

#include <optional>

#include "solvers/amg/rows.hpp"

namespace checkmat::detail::amg {

/// Within these limits no step overflows, and underflow costs less than rounding.
inline constexpr double largest_entry = 1e280;
inline constexpr double smallest_diagonal = 1e-280;

struct Diagonals {
  Unfilled<double> values;  ///< aᵢᵢ
  Unfilled<double> scales;  ///< 1/√aᵢᵢ
};

/// Whether no entry exceeds `largest_entry`.
[[nodiscard]] bool is_bounded(const Matrix& a, int threads);

/// Whether the columns ascend, with none twice in a row.
[[nodiscard]] bool is_sorted_by_column(const Matrix& a, int threads);

/// Nothing if the diagonal is out of range, or an |aᵢⱼ| above 2·√(aᵢᵢ·aⱼⱼ) shows that `a` is indefinite. No
/// column may be twice in a row.
[[nodiscard]] std::optional<Diagonals> usable_diagonal(const Matrix& a, int threads);

}  // namespace checkmat::detail::amg
