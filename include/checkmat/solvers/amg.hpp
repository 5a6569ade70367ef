#pragma once

#include <memory>

#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/detail/maps.hpp>
#include <checkmat/solvers/preconditioner_options.hpp>

namespace checkmat {

/// M⁻¹ = one symmetric V-cycle of smoothed-aggregation multigrid (Vaněk, Mandel and Brezina). The set-up runs
/// on the host and verifies each step. The cycle is checked products on the back end, with Chebyshev
/// smoothers and a Cholesky factor on the coarsest level. It follows update_values(), and copies share it.
template <Backend B, Real T>
class Amg {
 public:
  using Context = B;
  using Value = T;

  /// Blocks and allocates. Throws InvalidArgument for a bad option, or a matrix that is not square and
  /// symmetric.
  explicit Amg(const SparseOperator<B, T>& matrix, const AmgOptions& options = {})
      : state_{detail::make_multigrid(detail::Access::state(matrix), options)} {}

  /// The finest included.
  [[nodiscard]] int levels() const { return state_->levels(); }

  /// The nonzeros of all levels' matrices over those of the finest.
  [[nodiscard]] double operator_complexity() const { return state_->operator_complexity(); }

 private:
  friend struct detail::Access;

  std::shared_ptr<detail::Multigrid<T>> state_;
};

}  // namespace checkmat
