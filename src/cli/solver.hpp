#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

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

  /// `op` is the plan of `a`.
  Solver(const Operator& op, const CsrMatrix<T>& a, const Options& options, const PcgOptions& pcg)
      : Solver{op, op, a, options, pcg, [](auto&& make) { return make(); }} {}

  /// The preconditioner is that of `block`, the plan of `a`, and is made by `guard(make)`.
  template <LinearOperator Op, std::invocable<int (*)()> Guard>
  Solver(const Op& op, const Operator& block, const CsrMatrix<T>& a, const Options& options,
         const PcgOptions& pcg, Guard guard)
      : solve_{blaming(options.matrix, [&] { return choose(op, block, a, options, pcg, guard); })} {}

  SolveReport solve(const Vector& b, Vector& x, const std::optional<PcgCheckpoints>& checkpoints = {}) {
    return solve_(b, x, checkpoints);
  }

 private:
  using Solve = std::function<SolveReport(const Vector&, Vector&, const std::optional<PcgCheckpoints>&)>;

  template <LinearOperator Op, std::invocable<int (*)()> Guard>
  static Solve choose(const Op& op, const Operator& block, const CsrMatrix<T>& a, const Options& options,
                      const PcgOptions& settings, Guard guard) {
    const auto with = [&]<std::invocable Make>(const Make& make) -> Solve {
      return [pcg = std::make_shared<Pcg<Op, decltype(make())>>(op, guard(make), settings)](
                 const Vector& b, Vector& x, const std::optional<PcgCheckpoints>& checkpoints) {
        return checkpoints ? pcg->solve(b, x, *checkpoints) : pcg->solve(b, x);
      };
    };
    const std::string& name = options.preconditioner;
    const std::optional<int> size = options.block_size;
    if (name == "none") return with([] { return NoPreconditioner{}; });
    if (name == "block-jacobi")
      return with([&] { return BlockJacobi{block, {size.value_or(BlockJacobiOptions{}.block_size)}}; });
    if (name == "chebyshev") return with([&] { return Chebyshev{block}; });
    if (name == "amg") return with([&] { return Amg{block, {.block_size = size.value_or(1)}}; });
    if (name == "cholesky-f32") return with([&] { return rounded_factor(block.context(), a); });
    return with([&] { return Jacobi{block}; });
  }

  /// A matrix far from 1 is brought near it. PCG is indifferent to its preconditioner's scale, as long as
  /// the square of the mismatch is in range.
  static std::vector<double> within_fp32_range(const std::vector<T>& values) {
    std::vector<double> scaled(values.begin(), values.end());
    double largest = 0;
    for (const double value : scaled) largest = std::max(largest, std::abs(value));
    if (largest > 1e120 || (largest > 0 && largest < 1e-120))
      throw InvalidArgument{"matrix", "needs its largest value between 1e-120 and 1e120 for a factor in f32"};
    int exponent = 0;
    std::frexp(largest, &exponent);
    if (std::same_as<T, double> && std::abs(exponent) > 64) {
      for (double& value : scaled) value = std::ldexp(value, -exponent);
    }
    return scaled;
  }

  static Cholesky<B, float> rounded_factor(const B& context, const CsrMatrix<T>& a) {
    const std::vector<float> values = convert<float>(within_fp32_range(a.values));
    Cholesky factor{context, CsrView<float, Size, Host>{a.rows, a.cols, a.offsets, a.columns, {}}};
    const FactorReport report = factor.factor(HostView<const float>{values});
    if (report.status == Status::failed) throw DeviceError{report.message};
    if (!report.ok()) throw InvalidArgument{"matrix", "has no Cholesky factor in f32: " + report.message};
    return factor;
  }

  Solve solve_;
};

}  // namespace checkmat::cli
