#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/matrix_view.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/ops/detail/gemm_plan.hpp>
#include <checkmat/ops/gemm_options.hpp>
#include <checkmat/ops/pending_report.hpp>

namespace checkmat {
namespace detail {

/// An input, whose element type follows from C's, so that a mutable view converts.
template <Element T, Backend B>
using GemmInput = std::type_identity_t<MatrixView<const T, typename B::Space>>;

}  // namespace detail

/// Owns the workspace of checked dense products, of any shapes and element types. The workspace grows to fit
/// the largest product so far.
template <Backend B>
class Gemm {
 public:
  using Context = B;
  using Space = typename B::Space;

  explicit Gemm(const B& context, const GemmOptions& options = {})
      : context_{context},
        options_{options},
        state_{detail::make_gemm_plan(detail::Access::state(context))} {}

  Gemm(const Gemm&) = delete;
  Gemm(Gemm&&) noexcept = default;
  Gemm& operator=(const Gemm&) = delete;
  Gemm& operator=(Gemm&&) noexcept = default;
  ~Gemm() = default;

  /// C = α·A·B + β·C for each matrix of the batch, checked and repaired. Blocks. As in BLAS, α = 0 reads
  /// neither A nor B, and β = 0 does not read C. Throws InvalidArgument, before C is touched, for shapes that
  /// do not fit, a C that shares elements with an input, or a precision that the device lacks.
  template <Element T>
  Report multiply(Scalar<T> alpha, detail::GemmInput<T, B> a, detail::GemmInput<T, B> b, Scalar<T> beta,
                  MatrixView<T, Space> c) {
    return state_->multiply(detail::gemm_call(alpha, a, b, beta, c, options_));
  }

  /// The same, enqueued with its check and its repair, so later work on the stream sees the repaired C. On a
  /// GPU, a call that differs from an earlier one only in its addresses and nonzero α and β neither allocates
  /// nor blocks, and can be captured in a CUDA graph. The graph is valid for as long as this object lives,
  /// and must not run at the same time as another product of the context.
  template <Element T>
  PendingReport multiply_async(Scalar<T> alpha, detail::GemmInput<T, B> a, detail::GemmInput<T, B> b,
                               Scalar<T> beta, MatrixView<T, Space> c) {
    return detail::Access::make<PendingReport>(
        state_, state_->enqueue(detail::gemm_call(alpha, a, b, beta, c, options_)));
  }

  [[nodiscard]] const B& context() const { return context_; }
  [[nodiscard]] const GemmOptions& options() const { return options_; }

  /// The checksums that the latest product compared; 0 if it was computed twice, or not checked.
  [[nodiscard]] Size checksums() const { return state_->checksums(); }

  /// All that this object holds in the back end's memory. cuBLAS's own workspace belongs to the context.
  [[nodiscard]] std::size_t workspace_bytes() const { return state_->workspace_bytes(); }

 private:
  B context_;
  GemmOptions options_;
  std::shared_ptr<detail::GemmPlan> state_;
};

/// Gemm::multiply, in a workspace that the context keeps for as long as it lives.
template <Backend B, Element T>
Report gemm(const B& context, Scalar<T> alpha, detail::GemmInput<T, B> a, detail::GemmInput<T, B> b,
            Scalar<T> beta, MatrixView<T, typename B::Space> c, const GemmOptions& options = {}) {
  return detail::own_gemm_plan(*detail::Access::state(context))
      .multiply(detail::gemm_call(alpha, a, b, beta, c, options));
}

}  // namespace checkmat
