#pragma once

// Across a strong positive entry a smooth error changes its sign, so a constant is the wrong mode there.

#include <span>

#include "solvers/amg/survey.hpp"

namespace checkmat::detail::amg {

/// `mode` comes as ones. If many rows' strongest entry is positive, this tries the signs that make aᵢⱼ·bᵢ·bⱼ
/// negative on a spanning forest of the strongest entries, and keeps them if they make A·b much smaller.
void orient(const Matrix& a, const Diagonals& diagonal, std::span<double> mode, int threads);

}  // namespace checkmat::detail::amg
