#pragma once

#include "cholesky/engine.hpp"

namespace checkmat::detail {

/// One front's part of x = L⁻¹·x, after its children's.
template <Real T>
void forward_front(const Sweeping<T>& data, Index number);

/// One front's part of x = L⁻ᵀ·x, after its parent's.
template <Real T>
void backward_front(const Sweeping<T>& data, Index number);

}  // namespace checkmat::detail
