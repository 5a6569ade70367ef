#pragma once

#include <variant>

#include <checkmat/checkmat.hpp>

#include "input.hpp"
#include "options.hpp"

namespace checkmat::cli {

[[nodiscard]] inline PcgOptions pcg_options(const Options& options) {
  PcgOptions pcg;
  pcg.rtol = options.rtol;
  pcg.atol = options.atol.value_or(pcg.atol);
  pcg.max_iterations = options.max_iterations;
  pcg.check_interval = options.check_interval.value_or(pcg.check_interval);
  return pcg;
}

/// PCG with the preconditioner that the command line chose.
template <Backend B, Real T>
class Solver {
 public:
  using Operator = SparseOperator<B, T>;
  using Vector = Buffer<T, typename B::Space>;

  Solver(const Operator& op, const Options& options, const PcgOptions& pcg)
      : pcg_{blaming(options.matrix, [&]() -> AnyPcg {
          if (options.preconditioner == "none") return Pcg{op, NoPreconditioner{}, pcg};
          return Pcg{op, Jacobi{op}, pcg};
        })} {}

  SolveReport solve(const Vector& b, Vector& x) {
    return std::visit([&](auto& pcg) { return pcg.solve(b, x); }, pcg_);
  }

 private:
  using AnyPcg = std::variant<Pcg<Operator, NoPreconditioner>, Pcg<Operator, Jacobi<B, T>>>;

  AnyPcg pcg_;
};

}  // namespace checkmat::cli
