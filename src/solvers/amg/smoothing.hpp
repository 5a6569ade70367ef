#pragma once

// P = (I − ω·D⁻¹·F)·T. F is A with its weak entries moved to the diagonal so that F·B = A·B, and
// dᵢ = Σⱼ |fᵢⱼ|·√(aᵢᵢ/aⱼⱼ). A diagonal cannot make up for more than one mode, so with several, F = A.

#include <span>

#include "solvers/amg/tentative.hpp"

namespace checkmat::detail::amg {

/// I − ω·D⁻¹·F, without a copy of A.
struct JacobiStep {
  const Matrix* a = nullptr;
  std::span<const Grade> grades;  ///< of the entries of A; empty if F = A
  Unfilled<double> diagonal;      ///< fᵢᵢ
  Unfilled<double> damping;       ///< ω/dᵢ, or 0 for a row that stays as it is in T

  /// Calls `visit(j, value)` along row i.
  template <std::invocable<Index, double> Visit>
  void for_row(Index i, const Visit& visit) const {
    const double factor = damping[i];
    visit(i, 1 - factor * diagonal[i]);
    if (factor == 0) return;
    for (Size k = a->offsets[i]; k < a->offsets[i + 1]; ++k) {
      if (keeps(i, k)) visit(a->columns[k], -factor * a->values[k]);
    }
  }

  /// Whether entry k, in row i, is in F and off its diagonal.
  [[nodiscard]] bool keeps(Index i, Size k) const {
    return grades.empty() ? a->columns[k] != i && a->values[k] != 0 : grades[k] != 0;
  }
};

/// Rows that T leaves empty stay so. Rows that reach very many aggregates stay as they are too, since a row
/// of P of length m puts m² entries into the coarse matrix.
[[nodiscard]] JacobiStep jacobi_step(const Matrix& a, const Diagonals& diagonal,
                                     std::span<const Grade> grades, const Modes& modes, const Matrix& t,
                                     int threads);

[[nodiscard]] Matrix smoothed(const JacobiStep& step, const Matrix& t, int threads);

}  // namespace checkmat::detail::amg
