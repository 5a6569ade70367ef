#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include <checkmat/ops/sparse_operator.hpp>
#include <checkmat/solvers/amg.hpp>
#include <checkmat/solvers/block_jacobi.hpp>
#include <checkmat/solvers/chebyshev.hpp>
#include <checkmat/solvers/cholesky.hpp>
#include <checkmat/solvers/custom_operator.hpp>
#include <checkmat/solvers/detail/pcg_steps.hpp>
#include <checkmat/solvers/detail/symmetry.hpp>
#include <checkmat/solvers/jacobi.hpp>
#include <checkmat/solvers/pcg_options.hpp>

namespace checkmat {

namespace detail {

/// Defined in pcg_solve.hpp and compiled into each back end's library, where a caller's -ffast-math cannot
/// reach its tests for NaN.
template <Backend B, Real T>
SolveReport solve_pcg(PcgSteps<B, T>& steps, const PcgOptions& options, const T* b, T* x,
                      const PcgCheckpoints* checkpoints, const char* preconditioner);

template <class M, class B>
concept FactorOn = std::same_as<M, Cholesky<B, float>> || std::same_as<M, Cholesky<B, double>>;

template <class M, class B, class T>
concept PreconditionerOn =
    std::same_as<M, Jacobi<B, T>> || std::same_as<M, BlockJacobi<B, T>> || std::same_as<M, Chebyshev<B, T>> ||
    std::same_as<M, Amg<B, T>> || std::same_as<M, CustomOperator<B, T>> || FactorOn<M, B>;

}  // namespace detail

/// NoPreconditioner; Jacobi, BlockJacobi, Chebyshev, Amg or a CustomOperator of the operator's types; or a
/// Cholesky in either precision.
template <class M, class Op>
concept PreconditionerFor = std::same_as<M, NoPreconditioner> ||
                            detail::PreconditionerOn<M, typename Op::Context, typename Op::Value>;

/// Preconditioned conjugate gradients for a symmetric positive definite matrix, checked and repaired.
///
/// Every iteration checks its product, its vectors, its scalars and the preconditioner
/// (detail/pcg_iterations.hpp, or detail/staged_iterations.hpp). Every `check_interval` iterations the true
/// residual is recomputed and a snapshot is taken; a fault rolls back to the last one (detail/pcg_solve.hpp).
///
/// Over an mpi::SparseOperator, the vectors and the preconditioner are those of this rank's rows. Every rank
/// then constructs, sets options and solves together, and all get the same report, or all throw.
template <LinearOperator Op, PreconditionerFor<Op> M>
class Pcg {
 public:
  using Context = typename Op::Context;
  using Value = typename Op::Value;
  using Space = typename Op::Space;

  /// Blocks, and allocates nine vectors, or ten unless a matrix has a diagonal preconditioner. The solver
  /// shares the state of both and keeps it alive. The preconditioner may come from another matrix of the same
  /// size, on the same context. Throws InvalidArgument for a bad option, or a matrix that is not square and
  /// symmetric.
  Pcg(const Op& matrix, const M& preconditioner, PcgOptions options = {})
      : steps_{detail::together(peers_of(matrix), [&] { return Steps{system_of(matrix, preconditioner)}; })} {
    set_options(std::move(options));
    detail::together(peers(), [&] { require_symmetric(); });
  }

  /// Solves A·x = b, from the guess in x. Blocks, and allocates nothing on the device unless the values of
  /// the matrix were updated. x and b must not overlap. Unless the status is `failed`, x is the last iterate.
  SolveReport solve(VectorView<const Value, Space> b, VectorView<Value, Space> x) {
    return run(b, x, nullptr);
  }

  /// The same, but it saves checkpoints as it goes, and goes on from the newest if there is one, whatever x
  /// holds. It allocates a copy of three vectors. Throws CheckpointError, with x untouched, if the folder's
  /// checkpoints are of another system or all damaged, and FileError, with an iterate in x, if one cannot be
  /// written.
  SolveReport solve(VectorView<const Value, Space> b, VectorView<Value, Space> x,
                    const PcgCheckpoints& checkpoints) {
    return run(b, x, &checkpoints);
  }

  /// Replaces all options for the solves to come. Throws InvalidArgument for a bad one, and then changes
  /// nothing.
  void set_options(PcgOptions options) {
    const Size rows = steps_.spread() ? steps_.spread()->place().global_rows : steps_.size();
    options = detail::together(peers(), [&] { return complete(std::move(options), rows); });
    detail::together(peers(),
                     [&] { steps_.keep_history(options.record_history ? options.check_interval : 0); });
    options_ = std::move(options);
  }

  [[nodiscard]] Index rows() const { return static_cast<Index>(steps_.size()); }
  [[nodiscard]] const Context& context() const { return steps_.context(); }

  /// The options, with their defaults filled in.
  [[nodiscard]] const PcgOptions& options() const { return options_; }

  /// What the solver and its preconditioner hold, beside the operator's own workspace.
  [[nodiscard]] std::size_t workspace_bytes() const { return steps_.workspace_bytes(); }

 private:
  using Steps = detail::PcgSteps<Context, Value>;

  static detail::Peers* peers_of(const Op& matrix) {
    if constexpr (detail::SpreadOperator<Op>) return &detail::Access::state(matrix)->peers();
    return nullptr;
  }

  detail::Peers* peers() { return steps_.accord().peers(); }

  SolveReport run(VectorView<const Value, Space> b, VectorView<Value, Space> x,
                  const PcgCheckpoints* checkpoints) {
    return detail::solve_together(peers(), [&] {
      require_usable(b, x, checkpoints);
      return detail::solve_pcg(steps_, options_, b.data(), x.data(), checkpoints, preconditioner_name());
    });
  }

  void require_usable(VectorView<const Value, Space> b, VectorView<Value, Space> x,
                      const PcgCheckpoints* checkpoints) {
    if (checkpoints != nullptr && checkpoints->every.value_or(1) < 1)
      throw InvalidArgument{"every", "must be positive"};
    const auto& runtime = *detail::Access::state(steps_.context());
    detail::require_vector(runtime, "b", b, steps_.size());
    detail::require_vector(runtime, "x", x, steps_.size());
    if (detail::overlap(x, b)) throw InvalidArgument{"x", "overlaps b"};
    if (steps_.plan() != nullptr) steps_.plan()->require_apart("x", x);
    require_symmetric();
  }

  /// Checkpoints hold these, so they cannot change.
  static constexpr const char* preconditioner_name() {
    if (std::same_as<M, NoPreconditioner>) return "none";
    if (std::same_as<M, Jacobi<Context, Value>>) return "jacobi";
    if (std::same_as<M, BlockJacobi<Context, Value>>) return "block-jacobi";
    if (std::same_as<M, Chebyshev<Context, Value>>) return "chebyshev";
    if (std::same_as<M, Amg<Context, Value>>) return "amg";
    return detail::FactorOn<M, Context> ? "cholesky" : "custom";
  }

  static PcgOptions complete(PcgOptions options, Size n) {
    const double rtol = options.rtol.value_or(sizeof(Value) == 8 ? 1e-8 : 1e-5);
    const Size limit = options.max_iterations.value_or(detail::greatest<Size>(1000, 10 * n));
    if (!(rtol >= 0) || !std::isfinite(rtol))
      throw InvalidArgument{"rtol", "must be finite and not negative"};
    if (!(options.atol >= 0) || !std::isfinite(options.atol))
      throw InvalidArgument{"atol", "must be finite and not negative"};
    if (limit < 0) throw InvalidArgument{"max_iterations", "must not be negative"};
    if (options.check_interval < 1 || options.check_interval > 10000) {
      throw InvalidArgument{"check_interval",
                            std::to_string(options.check_interval) + " is not in 1 to 10000"};
    }
    options.rtol = rtol;
    options.max_iterations = limit;
    return options;
  }

  static detail::PcgSystem<Context, Value> system_of(const Op& matrix, const M& preconditioner) {
    detail::require_square(matrix.rows(), matrix.cols());
    detail::PcgSystem<Context, Value> system{matrix.context(), matrix.rows()};
    if constexpr (std::same_as<Op, SparseOperator<Context, Value>>) {
      system.plan = detail::Access::state(matrix);
    } else if constexpr (detail::SpreadOperator<Op>) {
      system.plan = detail::Access::state(matrix.block());
      system.spread = detail::Access::state(matrix);
    } else {
      system.custom = detail::Access::state(matrix);
    }
    if constexpr (std::same_as<M, Jacobi<Context, Value>>) {
      system.diagonal = detail::Access::state(preconditioner);
    } else if constexpr (detail::FactorOn<M, Context>) {
      system.preconditioner = detail::Maps<Context, Value>::factor(preconditioner.context(),
                                                                   detail::Access::state(preconditioner));
    } else if constexpr (!std::same_as<M, NoPreconditioner>) {
      system.preconditioner = detail::Access::state(preconditioner);
    }
    if (system.diagonal) require_fit(matrix, system.diagonal->rows(), system.diagonal->settings());
    if (system.preconditioner)
      require_fit(matrix, system.preconditioner->rows(), system.preconditioner->settings());
    return system;
  }

  static void require_fit(const Op& matrix, Index rows, const detail::Settings& settings) {
    if (rows != matrix.rows()) {
      throw InvalidArgument{"preconditioner", "has " + std::to_string(rows) + " rows, and the matrix " +
                                                  std::to_string(matrix.rows())};
    }
    if (&settings != &detail::Access::state(matrix.context())->settings)
      throw InvalidArgument{"preconditioner", "was made on another context"};
  }

  void require_symmetric() {
    if (steps_.plan() == nullptr) return;
    const detail::RankPlace place = steps_.spread() ? steps_.spread()->place() : detail::RankPlace{};
    if (!place.asymmetry.empty()) throw InvalidArgument{"matrix", place.asymmetry};
    auto& matrix = steps_.plan()->matrix();
    if (symmetric_revision_ != matrix.revision() && detail::require_symmetric(matrix, place.first_row))
      symmetric_revision_ = matrix.revision();
  }

  PcgOptions options_;
  Steps steps_;
  Size symmetric_revision_ = -1;
};

}  // namespace checkmat
