#pragma once

#include <memory>

#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/detail/maps.hpp>
#include <checkmat/solvers/preconditioner_options.hpp>

namespace checkmat {

/// M = the diagonal blocks of A. Their inverses are a sparse matrix under parity, applied by a checked
/// product. A block that is nearly singular gives way to its diagonal. It follows update_values(), and copies
/// share it.
template <Backend B, Real T>
class BlockJacobi {
 public:
  using Context = B;
  using Value = T;

  /// Blocks and allocates. Throws InvalidArgument for a bad option, or a matrix that is not square.
  explicit BlockJacobi(const SparseOperator<B, T>& matrix, const BlockJacobiOptions& options = {})
      : state_{detail::Maps<B, T>::block_jacobi(detail::Access::state(matrix), options)} {}

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::LinearMap<T>> state_;
};

}  // namespace checkmat
