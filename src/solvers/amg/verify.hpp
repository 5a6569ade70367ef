#pragma once

// The checks of the set-up, each in O(nnz). What only moves values is compared exactly, by digest. A computed
// M is applied to pseudo-random weights w and compared, row by row, with its factors applied one after the
// other. Each check first makes sure that the suspect's indices are in range.

#include <initializer_list>

#include "solvers/amg/smoothing.hpp"

namespace checkmat::detail::amg {

/// Whether aᵢⱼ = aⱼᵢ exactly. No column may be twice in a row.
[[nodiscard]] bool is_symmetric(const Matrix& a, int threads);

[[nodiscard]] bool is_transpose(const Matrix& suspect, const Matrix& a, int threads);

[[nodiscard]] bool is_copy(const Matrix& suspect, const Matrix& a, int threads);

/// Whether `suspect` is the mean of the square matrices, whose entries are at most `largest_entry`.
[[nodiscard]] bool is_mean(const Matrix& suspect, std::initializer_list<const Matrix*> terms, int threads);

/// Whether `suspect` is (I − ω·D⁻¹·F)·T. `fine` is the diagonal of A, and `coarse` the nominal one.
[[nodiscard]] bool is_smoothed(const Matrix& suspect, const JacobiStep& step, const Matrix& t,
                               const Diagonals& fine, const Diagonals& coarse, int threads);

/// Whether `suspect` is R·A·P, and exactly symmetric.
[[nodiscard]] bool is_galerkin(const Matrix& suspect, const Matrix& r, const Matrix& a, const Matrix& p,
                               const Diagonals& coarse, int threads);

}  // namespace checkmat::detail::amg
