#pragma once

// Which connections are strong. With sᵢⱼ = |aᵢⱼ|/√(aᵢᵢ·aⱼⱼ), j is strong for i if sᵢⱼ ≥ θ·maxₖ sᵢₖ. Unlike a
// fixed threshold on sᵢⱼ, one θ then suits stencils of any width, and so every level.

#include <cstdint>
#include <span>

#include "solvers/amg/survey.hpp"

namespace checkmat::detail::amg {

/// One for each entry: 0 if it is weak, and else from 1 to 127 by its share of the row's strongest, plus
/// `mutual` if it is strong for its column too. So coarse a scale keeps rounding from breaking ties.
using Grade = std::uint8_t;
inline constexpr Grade mutual = 128;

/// For each node, whether it needs a coarse level. The smoother alone deals with rows that their diagonal
/// dominates by far. Node I is the rows from starts[I] up to starts[I + 1].
[[nodiscard]] Unfilled<std::uint8_t> live_nodes(const Matrix& a, const Diagonals& diagonal,
                                                std::span<const Index> starts, int threads);

/// The Frobenius norm of sᵢⱼ over each block between two nodes.
[[nodiscard]] Matrix condensed(const Matrix& a, const Diagonals& diagonal, std::span<const Index> starts,
                               int threads);

/// Grades the entries of diag(scales)·a·diag(scales), whose rows are nodes. Only live nodes are connected.
/// Given the level's only mode b, an entry with aᵢⱼ·bᵢ·bⱼ > 0 is weak, whatever its size.
[[nodiscard]] Unfilled<Grade> grade_entries(const Matrix& a, std::span<const double> scales,
                                            std::span<const double> mode, std::span<const std::uint8_t> live,
                                            double threshold, int threads);

}  // namespace checkmat::detail::amg
