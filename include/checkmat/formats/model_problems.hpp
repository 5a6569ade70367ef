#pragma once

#include <string_view>

#include <checkmat/formats/csr.hpp>

namespace checkmat {

/// Builds the matrix that `spec` names. All but the last are symmetric positive definite.
///
///   poisson2d:N    5-point stencil on N² nodes, with Dirichlet boundaries
///   poisson3d:N    7-point, on N³ nodes
///   box27:N        27-point
///   box27x3:N      27-point, 3 coupled unknowns a node
///   shuffled3d:N   poisson3d:N with its nodes in a pseudo-random order
///   circuit:N      N rows, mostly short, and a few dense rows and columns
///   rmat:S         an R-MAT graph of 2^S rows, whose lengths are highly skewed
///
/// Columns are sorted, and the bits do not depend on the number of threads. docs/files.md defines the values.
///
/// Throws InvalidArgument for any other text or more than 2³¹ − 1 rows, and OutOfMemory, before it
/// allocates, for a matrix larger than memory.
[[nodiscard]] CsrMatrix<double> model_problem(std::string_view spec);

/// Whether `spec` starts with a model problem's name and a colon. model_problem() judges the rest.
[[nodiscard]] bool is_model_problem(std::string_view spec);

}  // namespace checkmat
