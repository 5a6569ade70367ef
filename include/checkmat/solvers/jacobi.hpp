#pragma once

#include <memory>

#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/detail/diagonal.hpp>

namespace checkmat {

/// M = I.
struct NoPreconditioner {};

/// A diagonal preconditioner. It owns one vector, which is checked at each use and restored from parity.
/// The constructors block and allocate, and throw InvalidArgument unless the matrix is square.
template <Backend B, Real T>
class Jacobi {
 public:
  /// M = diag(A). It follows update_values().
  explicit Jacobi(const SparseOperator<B, T>& matrix)
      : state_{std::make_shared<detail::Diagonal<B, T>>(detail::Access::state(matrix), nullptr)} {}

  /// M = diag(diagonal), which is copied. Throws InvalidArgument for an entry that is zero or not finite.
  Jacobi(const SparseOperator<B, T>& matrix,
         VectorView<const typename SparseOperator<B, T>::Value, typename B::Space> diagonal) {
    detail::require_vector(*detail::Access::state(matrix.context()), "diagonal", diagonal, matrix.rows());
    state_ = std::make_shared<detail::Diagonal<B, T>>(detail::Access::state(matrix), diagonal.data());
  }

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::Diagonal<B, T>> state_;
};

}  // namespace checkmat
