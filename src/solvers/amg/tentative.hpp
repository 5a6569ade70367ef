#pragma once

// The tentative prolongation T. On each aggregate the near-null space B is factored as Q·R: Q is the block of
// T, and R is the coarse node's share of the next B. So T·B_coarse = B on every aggregated row.

#include <span>

#include "solvers/amg/aggregation.hpp"

namespace checkmat::detail::amg {

/// The nodes of a level, and its near-null space.
struct Modes {
  Unfilled<Index> starts;   ///< node I is the rows from starts[I] up to starts[I + 1]
  int count = 0;            ///< k
  Unfilled<double> values;  ///< B, row-major

  [[nodiscard]] Index nodes() const { return static_cast<Index>(starts.size() - 1); }
  [[nodiscard]] Index rows() const { return starts.back(); }
  bool operator==(const Modes&) const = default;
};

/// `given` is column-major, or empty for one constant for each unknown of a node.
[[nodiscard]] Modes finest_modes(Index rows, int block_size, std::span<const double> given, int threads);

struct Tentative {
  Matrix prolongation;  ///< with orthonormal columns
  Modes coarse;         ///< a node has as many unknowns as B has rank on its aggregate, and none has 0
};

[[nodiscard]] Tentative fit_modes(const Aggregates& aggregates, const Modes& fine, int threads);

/// tⱼ = Σᵢ Tᵢⱼ²·aᵢᵢ: what the coarse diagonal would be if nothing cancelled.
[[nodiscard]] Diagonals nominal_diagonal(const Matrix& t, const Aggregates& aggregates, const Modes& fine,
                                         const Diagonals& diagonal, int threads);

}  // namespace checkmat::detail::amg
