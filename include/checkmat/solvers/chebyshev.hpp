#pragma once

#include <memory>

#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/detail/maps.hpp>
#include <checkmat/solvers/preconditioner_options.hpp>

namespace checkmat {

/// M⁻¹ = a Chebyshev polynomial in the diagonally scaled matrix, applied by checked products. It needs no
/// estimate of an eigenvalue, and is positive definite whenever A is. It follows update_values(), and copies
/// share it.
template <Backend B, Real T>
class Chebyshev {
 public:
  using Context = B;
  using Value = T;

  /// Blocks and allocates. Throws InvalidArgument for a bad option, or a matrix that is not square.
  explicit Chebyshev(const SparseOperator<B, T>& matrix, const ChebyshevOptions& options = {})
      : state_{detail::Maps<B, T>::chebyshev(detail::Access::state(matrix), options)} {}

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::LinearMap<T>> state_;
};

}  // namespace checkmat
