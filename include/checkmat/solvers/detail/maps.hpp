#pragma once

// The linear maps, which are compiled into each back end's library from src/solvers/.

#include <functional>
#include <memory>

#include <checkmat/solvers/detail/cholesky_plan.hpp>
#include <checkmat/solvers/detail/diagonal.hpp>
#include <checkmat/solvers/detail/linear_map.hpp>
#include <checkmat/solvers/preconditioner_options.hpp>

namespace checkmat::detail {

template <Real T>
class Multigrid : public LinearMap<T> {
 public:
  [[nodiscard]] virtual int levels() const = 0;
  [[nodiscard]] virtual double operator_complexity() const = 0;
};

/// The factories block and allocate, and throw InvalidArgument for a bad option.
template <Backend B, Real T>
struct Maps {
  using Map = std::shared_ptr<LinearMap<T>>;
  using Plan = std::shared_ptr<SparsePlan<B, T>>;

  [[nodiscard]] static Map product(const Plan& plan);

  /// The identity if `diagonal` is null.
  [[nodiscard]] static Map scaling(const B& context, Index rows,
                                   const std::shared_ptr<Diagonal<B, T>>& diagonal);

  [[nodiscard]] static Map block_jacobi(const Plan& plan, const BlockJacobiOptions& options);
  [[nodiscard]] static Map chebyshev(const Plan& plan, const ChebyshevOptions& options);

  [[nodiscard]] static Map factor(const B& context,
                                  std::shared_ptr<CholeskyPlan<float, typename B::Space>> plan);
  [[nodiscard]] static Map factor(const B& context,
                                  std::shared_ptr<CholeskyPlan<double, typename B::Space>> plan);

  /// `call(in, out)` enqueues its work on the context.
  [[nodiscard]] static Map callable(const B& context, Index rows, std::function<void(const T*, T*)> call,
                                    const CustomOperatorOptions& options);
};

/// Compiled apart from Maps, so that only its users link to the vendor's dense libraries.
template <Backend B, Real T>
[[nodiscard]] std::shared_ptr<Multigrid<T>> make_multigrid(const std::shared_ptr<SparsePlan<B, T>>& plan,
                                                           const AmgOptions& options);

}  // namespace checkmat::detail
