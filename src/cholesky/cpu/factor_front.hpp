#pragma once

#include <cstddef>

#include "cholesky/engine.hpp"

namespace checkmat::detail {

/// The scratch that one thread needs for each row of its front.
inline constexpr Size front_scratch_per_row = sizeof(double) + sizeof(Index);

/// Assembles, eliminates and sums one front, and writes its record.
template <Real T>
void factor_front(const Factoring<T>& data, Index number, bool with_blas, std::byte* scratch);

}  // namespace checkmat::detail
