#pragma once

// Pcg, for a matrix and a preconditioner whose types are known only at run time.

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include <checkmat/solvers/pcg.hpp>

#include "plans.hpp"

namespace checkmat::c_api {

class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  virtual void set_options(PcgOptions options) = 0;
  virtual SolveReport solve(const void* b, void* x, const std::optional<PcgCheckpoints>& checkpoints) = 0;
};

template <LinearOperator Op, PreconditionerFor<Op> M>
class SolverOf final : public Solver {
 public:
  SolverOf(const Op& matrix, const M& preconditioner, const PcgOptions& options)
      : pcg_{matrix, preconditioner, options}, rows_{matrix.rows()} {}

  void set_options(PcgOptions options) override { pcg_.set_options(std::move(options)); }

  SolveReport solve(const void* b, void* x, const std::optional<PcgCheckpoints>& checkpoints) override {
    using T = typename Op::Value;
    const VectorView<const T, typename Op::Space> right{static_cast<const T*>(b), rows_};
    const VectorView<T, typename Op::Space> unknown{static_cast<T*>(x), rows_};
    return checkpoints ? pcg_.solve(right, unknown, *checkpoints) : pcg_.solve(right, unknown);
  }

 private:
  Pcg<Op, M> pcg_;
  Size rows_;
};

template <class M>
  requires std::is_class_v<M>
[[nodiscard]] std::unique_ptr<Solver> make_solver(const SparseBody& sparse, const M& preconditioner,
                                                  const PcgOptions& options) {
  return std::visit(
      [&]<LinearOperator Op>(const Op& matrix) -> std::unique_ptr<Solver> {
        if constexpr (PreconditionerFor<M, Op>) {
          return std::make_unique<SolverOf<Op, M>>(matrix, preconditioner, options);
        } else {
          throw InvalidArgument{"preconditioner", "was made for values of another type"};
        }
      },
      sparse.plan);
}

struct PreconditionerBody {
  using Opaque = checkmat_preconditioner;
  static constexpr const char* type_name = "checkmat_preconditioner";

  std::shared_ptr<Session> session;
  std::function<std::unique_ptr<Solver>(const SparseBody&, const PcgOptions&)> solver_for;
};

}  // namespace checkmat::c_api
