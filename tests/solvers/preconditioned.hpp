#pragma once

// PCG with any preconditioner, by its name.

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {

inline constexpr std::array staged_preconditioners{"block-jacobi", "chebyshev", "amg", "factor"};

template <class T>
using AnySolver = std::function<Solved<T>(const std::vector<T>& b)>;

template <class Op, class M>
AnySolver<typename Op::Value> solver_of(const Op& op, const M& m, const PcgOptions& options = {}) {
  return [context = op.context(), pcg = std::make_shared<Pcg<Op, M>>(op, m, options)](const auto& b) {
    return solve_with(context, *pcg, b);
  };
}

template <class Factor, class Context, class T>
Cholesky<Context, Factor> factor_of(const Context& context, const CsrMatrix<T>& a) {
  const CsrMatrix<Factor> rounded{a.rows, a.cols, a.offsets, a.columns, {a.values.begin(), a.values.end()}};
  Cholesky factor{context, rounded.view()};
  REQUIRE(factor.factor(rounded.view().values).ok());
  return factor;
}

template <class T>
CsrMatrix<T> with_diagonal_times(CsrMatrix<T> a, double factor) {
  for (std::size_t i = 0; i + 1 < a.offsets.size(); ++i) {
    for (auto k = static_cast<std::size_t>(a.offsets[i]); k < static_cast<std::size_t>(a.offsets[i + 1]); ++k)
      a.values[k] *= static_cast<T>(static_cast<std::size_t>(a.columns[k]) == i ? factor : 1);
  }
  return a;
}

/// The factor is that of a nearby matrix, in FP32. Multigrid goes down to 40 rows, so that small problems
/// have levels.
template <class Context, class T>
AnySolver<T> named_solver(const std::string& name, const SparseOperator<Context, T>& op,
                          const CsrMatrix<T>& a, const PcgOptions& options = {}) {
  if (name == "block-jacobi") return solver_of(op, BlockJacobi{op}, options);
  if (name == "chebyshev") return solver_of(op, Chebyshev{op}, options);
  if (name == "amg") return solver_of(op, Amg{op, {.coarsest_rows = 40}}, options);
  return solver_of(op, factor_of<float>(op.context(), with_diagonal_times(a, 1.05)), options);
}

/// Returns the iterations.
template <class T>
Size require_solved(const AnySolver<T>& solver, const CsrMatrix<T>& a, const std::vector<T>& b) {
  const auto [report, x] = solver(b);
  CAPTURE(report.message, report.iterations);
  REQUIRE(report.status == Status::clean);
  REQUIRE(report.ok());
  REQUIRE(relative_residual(a, x, b) <= (sizeof(T) == 8 ? 1.001e-8 : 1.001e-5));
  return report.iterations;
}

}  // namespace checkmat::test
