#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/view.hpp>
#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/detail/maps.hpp>

namespace checkmat {
namespace detail {

template <class F, class B, class T, class... Stream>
concept MapsViews = requires(F call, VectorView<const T, typename B::Space> x,
                             VectorView<T, typename B::Space> y, Stream... stream) {
  { call(x, y, stream...) } -> std::same_as<void>;
};

template <class F, class B, class T>
concept TakesStream = MapsViews<F, B, T, decltype(std::declval<const B&>().stream())>;

}  // namespace detail

/// call(x, y, stream) or call(x, y), on views in the back end's memory. It returns nothing, and throws if it
/// fails.
template <class F, class B, class T>
concept VectorFunction =
    std::move_constructible<F> && (detail::TakesStream<F, B, T> || detail::MapsViews<F, B, T>);

/// The caller's own code, as Pcg's operator (y = A·x) or as its preconditioner (y = M⁻¹x). Copies share it.
///
/// It must write all of y, leave x alone, and order its work on the context's stream; it need not wait. It is
/// also called on probes and for replays, so one x must give one y, up to the options' repeatability. Code
/// that is wrong in the same way every time cannot be caught: docs/preconditioners.md has what is covered.
template <Backend B, Real T>
class CustomOperator {
 public:
  using Context = B;
  using Value = T;
  using Space = typename B::Space;

  /// Allocates three vectors. Throws InvalidArgument for negative rows, or a bad option.
  template <VectorFunction<B, T> F>
  CustomOperator(const B& context, Index rows, F call, const CustomOperatorOptions& options = {})
      : context_{context} {
    if (rows < 0) throw InvalidArgument{"rows", std::to_string(rows) + " is negative"};
    state_ = detail::Maps<B, T>::callable(
        context, rows,
        [context, rows, own = std::make_shared<F>(std::move(call))](const T* in, T* out) {
          const VectorView<const T, Space> x{in, rows};
          const VectorView<T, Space> y{out, rows};
          if constexpr (detail::TakesStream<F, B, T>) {
            (*own)(x, y, context.stream());
          } else {
            (*own)(x, y);
          }
        },
        options);
  }

  [[nodiscard]] Index rows() const { return state_->rows(); }
  [[nodiscard]] Index cols() const { return rows(); }
  [[nodiscard]] const B& context() const { return context_; }

 private:
  friend struct detail::Access;

  B context_;
  std::shared_ptr<detail::LinearMap<T>> state_;
};

namespace detail {

/// A rank's rows of a matrix, such as an mpi::SparseOperator.
template <class Op>
concept SpreadOperator = requires(const Op& matrix) {
  { matrix.block() } -> std::same_as<const SparseOperator<typename Op::Context, typename Op::Value>&>;
  { matrix.global_rows() } -> std::same_as<Size>;
};

}  // namespace detail

/// What Pcg can solve with.
template <class Op>
concept LinearOperator =
    std::same_as<Op, SparseOperator<typename Op::Context, typename Op::Value>> ||
    std::same_as<Op, CustomOperator<typename Op::Context, typename Op::Value>> || detail::SpreadOperator<Op>;

}  // namespace checkmat
