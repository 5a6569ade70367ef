#pragma once

#include <cstddef>
#include <memory>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/formats/csr.hpp>
#include <checkmat/formats/format.hpp>
#include <checkmat/ops/detail/sparse_plan.hpp>
#include <checkmat/ops/pending_report.hpp>
#include <checkmat/ops/sparse_options.hpp>

namespace checkmat {

/// A sparse matrix, planned once for many checked products.
///
/// Unless it borrows, the plan holds a copy, and the caller's arrays are free when the constructor returns.
template <Backend B, Real T>
class SparseOperator {
 public:
  using Context = B;
  using Value = T;
  using Space = typename B::Space;

  /// Validates, converts and encodes the matrix; host arrays are uploaded. Blocks and allocates.
  /// Throws InvalidArgument, naming the row, for offsets or columns that are out of range.
  template <RowOffset Offset, detail::ReadableBy<B> From>
  SparseOperator(const B& context, const CsrView<T, Offset, From>& matrix, const SparseOptions& options = {})
      : state_{std::make_shared<detail::SparsePlan<B, T>>(context, detail::CsrSource<B, T>{context, matrix},
                                                          options)} {}

  SparseOperator(const SparseOperator&) = delete;
  SparseOperator(SparseOperator&&) noexcept = default;
  SparseOperator& operator=(const SparseOperator&) = delete;
  SparseOperator& operator=(SparseOperator&&) noexcept = default;
  ~SparseOperator() = default;

  /// y = α·A·x + β·y, checked and repaired. Blocks. x and y must not overlap. As in BLAS, α = 0 reads neither
  /// A nor x, and β = 0 does not read y. The first call with β ≠ 0 allocates one vector.
  Report multiply(T alpha, VectorView<const T, Space> x, T beta, VectorView<T, Space> y) {
    return state_->multiply(alpha, x, beta, y);
  }

  /// The same, enqueued with its check and its repair, so later work on the stream sees the repaired y. It
  /// does not block and, but for that first call with β ≠ 0, does not allocate. It can be captured in a CUDA
  /// graph.
  PendingReport multiply_async(T alpha, VectorView<const T, Space> x, T beta, VectorView<T, Space> y) {
    return detail::Access::make<PendingReport>(state_, state_->enqueue(alpha, x, beta, y));
  }

  /// Takes new values in the same pattern. Solvers and captured graphs stay valid, except that a plan which
  /// borrows now borrows these arrays, while a graph keeps the ones it was captured with. Blocks, and
  /// allocates for the time of the call. Throws InvalidArgument for another pattern, and then changes
  /// nothing.
  template <RowOffset Offset, detail::ReadableBy<B> From>
  void update_values(const CsrView<T, Offset, From>& matrix) {
    state_->update(detail::CsrSource<B, T>{context(), matrix});
  }

  /// Checks all stored data now, and repairs it. Each product does so for what it reads; this is for a plan
  /// that has long lain idle. After `failed`, update_values() makes the plan whole again. Blocks and
  /// allocates.
  Report scrub() { return state_->scrub(); }

  [[nodiscard]] Index rows() const { return stored().layout().rows; }
  [[nodiscard]] Index cols() const { return stored().layout().cols; }
  [[nodiscard]] Size entries() const { return stored().nonzeros(); }
  [[nodiscard]] const B& context() const { return stored().context(); }

  /// The format that was chosen: never `automatic`.
  [[nodiscard]] Format format() const { return stored().layout().format; }
  [[nodiscard]] bool borrows_matrix() const { return stored().encoded().borrowed; }

  /// The entries in HYB's COO part; 0 in CSR.
  [[nodiscard]] Size coo_entries() const { return format() == Format::hyb ? stored().layout().entries : 0; }

  /// Whether CPU threads sum the COO part of its products.
  [[nodiscard]] bool cooperates() const { return state_->cooperates(); }

  /// The plan's copy of the matrix, padding included; 0 if it borrows.
  [[nodiscard]] std::size_t matrix_bytes() const { return stored().matrix_bytes(); }

  /// All else that the plan holds: checksums, parity and scratch.
  [[nodiscard]] std::size_t workspace_bytes() const { return state_->workspace_bytes(); }

 private:
  friend struct detail::Access;

  [[nodiscard]] detail::StoredMatrix<B, T>& stored() const { return state_->matrix(); }

  std::shared_ptr<detail::SparsePlan<B, T>> state_;
};

}  // namespace checkmat
