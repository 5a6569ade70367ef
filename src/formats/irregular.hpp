#pragma once

// The model problems without a regular pattern. docs/files.md defines them.

#include <checkmat/formats/csr.hpp>

#include "model_part.hpp"
#include "stencil.hpp"

namespace checkmat::detail {

/// Before duplicates are merged.
inline constexpr Size rmat_edges_per_row = 16;

/// An R-MAT graph of 2^scale rows; the scale is at most 30.
[[nodiscard]] CsrMatrix<double> rmat_matrix(int scale);

/// On average, rounded up.
inline constexpr Size circuit_entries_per_row = 9;

[[nodiscard]] CsrMatrix<double> circuit_matrix(Index nodes, RowRange rows);

/// The stencil's matrix with its rows and columns in the order of a NodeShuffle.
[[nodiscard]] CsrMatrix<double> shuffled_matrix(const Stencil& stencil, RowRange rows);

}  // namespace checkmat::detail
