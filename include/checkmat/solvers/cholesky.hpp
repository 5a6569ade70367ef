#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <span>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/matrix_view.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/formats/csr.hpp>
#include <checkmat/solvers/cholesky_options.hpp>
#include <checkmat/solvers/detail/cholesky_plan.hpp>

namespace checkmat {

/// A sparse direct solver for a symmetric positive definite matrix, P·A·Pᵀ = L·Lᵀ, checked and repaired.
/// Analyse once; factor and solve often. Every call blocks.
///
/// Each supernode is verified before its parent reads it, and is computed again if it is wrong. Each solve
/// verifies the stored factor as it reads it, and the backward error of its result.
template <Backend B, Real T>
class Cholesky {
 public:
  using Context = B;
  using Value = T;
  using Space = typename B::Space;

  /// Analyses the matrix's pattern, on the host. It reads no values, which may be absent, and does not yet
  /// allocate the factor. The caller's arrays are free on return. Throws InvalidArgument for a bad option, a
  /// matrix that is not square, or an entry that is out of range or in the wrong triangle.
  template <RowOffset Offset, detail::ReadableBy<B> From>
  Cholesky(const B& context, const CsrView<T, Offset, From>& matrix, const CholeskyOptions& options = {})
      : context_{context},
        state_{detail::make_cholesky_plan<T>(
            context,
            {matrix.rows, matrix.cols, raw(matrix.offsets), sizeof(Offset) == 8, raw(matrix.columns)},
            options)} {}

  Cholesky(const Cholesky&) = delete;
  Cholesky(Cholesky&&) noexcept = default;
  Cholesky& operator=(const Cholesky&) = delete;
  Cholesky& operator=(Cholesky&&) noexcept = default;
  ~Cholesky() = default;

  /// Factors the matrix that has these values, in the order of the analysed columns, and keeps a copy of
  /// them. Only the first call allocates, unless there is a fault. Throws OutOfMemory, naming the bytes, and
  /// InvalidArgument for another length or an unsymmetric matrix; an earlier factor then stays as it was.
  /// After a report that is not ok() there is no factor, and factor() may be called again.
  FactorReport factor(VectorView<const T, Space> values) { return state_->factor(raw(values)); }

  /// The same, from the host's memory.
  FactorReport factor(HostView<const T> values)
    requires(!std::same_as<Space, Host>)
  {
    return state_->factor(raw(values));
  }

  /// Solves A·x = b, and refines x until its backward error meets the tolerance. x and b must not overlap.
  /// Allocates nothing, unless it suspects a fault. If the latest factor() was not ok(), the report repeats
  /// its outcome and x is untouched; before the first, this throws InvalidArgument.
  SolveReport solve(VectorView<const T, Space> b, VectorView<T, Space> x) {
    return state_->solve({b.data(), b.size(), 1}, {x.data(), x.size(), 1});
  }

  /// The same for each column of b. The report is that of the worst. The first call with several columns
  /// allocates.
  SolveReport solve(MatrixView<const T, Space> b, MatrixView<T, Space> x) { return state_->solve(b, x); }

  [[nodiscard]] const CholeskyAnalysis& analysis() const { return state_->analysis(); }

  /// The rows, in the order of their elimination. It may differ from a given order, but not in its fill.
  [[nodiscard]] std::span<const Index> permutation() const { return state_->permutation(); }

  /// Whether there is a factor to solve with.
  [[nodiscard]] bool factored() const { return state_->factored(); }

  [[nodiscard]] Index rows() const { return static_cast<Index>(permutation().size()); }
  [[nodiscard]] const B& context() const { return context_; }

  /// All that this object now holds in the back end's memory, the factor included.
  [[nodiscard]] std::size_t workspace_bytes() const { return state_->workspace_bytes(); }

 private:
  friend struct detail::Access;

  template <Plain U, MemorySpace From>
  static detail::RawArray raw(VectorView<const U, From> view) {
    return {view.data(), view.size(), std::same_as<From, Host>};
  }

  B context_;
  std::shared_ptr<detail::CholeskyPlan<T, Space>> state_;
};

}  // namespace checkmat
