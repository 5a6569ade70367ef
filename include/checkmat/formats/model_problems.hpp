#pragma once

#include <string_view>

#include <checkmat/formats/csr.hpp>

namespace checkmat {

/// Builds a symmetric positive definite stencil matrix on a grid of N² or N³ nodes with Dirichlet
/// boundaries. `spec` is "poisson2d:N" (5-point), "poisson3d:N" (7-point), "box27:N" (27-point) or
/// "box27x3:N" (27-point, 3 coupled unknowns a node). Columns are sorted, and the bits do not depend on the
/// number of threads. docs/files.md defines the values.
///
/// Throws InvalidArgument for any other text or more than 2³¹ − 1 rows, and OutOfMemory, before it
/// allocates, for a matrix larger than memory.
[[nodiscard]] CsrMatrix<double> model_problem(std::string_view spec);

/// Whether `spec` starts with a model problem's name and a colon. model_problem() judges the rest.
[[nodiscard]] bool is_model_problem(std::string_view spec);

}  // namespace checkmat
