#pragma once

#include <optional>

#include "solvers/amg/rows.hpp"

namespace checkmat::detail::amg {

/// R·A·P for a symmetric A and R = Pᵀ: its lower triangle, mirrored. Nothing if that triangle has more than
/// `limit` entries. The columns of P must ascend.
[[nodiscard]] std::optional<Matrix> galerkin(const Matrix& r, const Matrix& a, const Matrix& p, Size limit,
                                             int threads);

}  // namespace checkmat::detail::amg
