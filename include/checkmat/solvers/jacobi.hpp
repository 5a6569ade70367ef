#pragma once

#include <memory>

#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/custom_operator.hpp>
#include <checkmat/solvers/detail/diagonal.hpp>

namespace checkmat {

/// M = I.
struct NoPreconditioner {};

/// A diagonal preconditioner. It owns one vector, which is checked at each use and restored from parity.
/// The constructors block and allocate, and throw InvalidArgument unless the matrix is square.
template <Backend B, Real T>
class Jacobi {
 public:
  using Context = B;
  using Value = T;

  /// M = diag(A). It follows update_values().
  explicit Jacobi(const SparseOperator<B, T>& matrix)
      : state_{std::make_shared<detail::Diagonal<B, T>>(detail::Access::state(matrix),
                                                        detail::DiagonalKind::plain)} {}

  /// M = diag(diagonal), which is copied. Throws InvalidArgument for an entry that is zero or not finite.
  template <LinearOperator Op>
  Jacobi(const Op& matrix, VectorView<const typename Op::Value, typename Op::Space> diagonal) {
    detail::require_square(matrix.rows(), matrix.cols());
    detail::require_vector(*detail::Access::state(matrix.context()), "diagonal", diagonal, matrix.rows());
    state_ = std::make_shared<detail::Diagonal<B, T>>(matrix.context(), matrix.rows(), diagonal.data());
  }

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::Diagonal<B, T>> state_;
};

template <LinearOperator Op>
Jacobi(const Op&, VectorView<const typename Op::Value, typename Op::Space>)
    -> Jacobi<typename Op::Context, typename Op::Value>;

}  // namespace checkmat
