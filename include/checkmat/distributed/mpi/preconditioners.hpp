#pragma once

// Preconditioners of each rank's block. These calls are collective, so that all throw if one rank does; the
// preconditioners themselves never communicate.

#include <string>

#include <checkmat/distributed/mpi/sparse_operator.hpp>
#include <checkmat/formats/convert.hpp>
#include <checkmat/solvers/amg.hpp>
#include <checkmat/solvers/cholesky.hpp>
#include <checkmat/solvers/jacobi.hpp>

namespace checkmat::mpi {

/// The same M for any number of ranks. It follows update_values().
template <Backend B, Real T>
[[nodiscard]] Jacobi<B, T> jacobi(const SparseOperator<B, T>& matrix) {
  return detail::together(&detail::Access::state(matrix)->peers(), [&] { return Jacobi{matrix.block()}; });
}

/// One V-cycle on each block. It follows update_values().
template <Backend B, Real T>
[[nodiscard]] Amg<B, T> amg(const SparseOperator<B, T>& matrix, const AmgOptions& options = {}) {
  return detail::together(&detail::Access::state(matrix)->peers(),
                          [&] { return Amg{matrix.block(), options}; });
}

/// The factor of each block as it is now. Throws InvalidArgument if a block has none, and DeviceError if a
/// fault in one cannot be repaired.
template <Backend B, Real T>
[[nodiscard]] Cholesky<B, T> cholesky(const SparseOperator<B, T>& matrix,
                                      const CholeskyOptions& options = {}) {
  auto& plan = *detail::Access::state(matrix);
  return detail::together(&plan.peers(), [&] {
    const CsrMatrix<T> block = convert<T>(plan.block_copy());
    Cholesky factor{matrix.context(), block.view(), options};
    const FactorReport report = factor.factor(HostView<const T>{block.values});
    if (report.status == Status::failed) throw DeviceError{report.message};
    if (!report.ok()) {
      throw InvalidArgument{"matrix", "has no Cholesky factor of its block from row " +
                                          std::to_string(matrix.first_row()) + " on: " + report.message};
    }
    return factor;
  });
}

}  // namespace checkmat::mpi
