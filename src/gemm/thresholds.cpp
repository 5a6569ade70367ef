#include "gemm/thresholds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include <checkmat/core/detail/default_rounding.hpp>

namespace checkmat::detail {

Thresholds::Thresholds(const Problem& problem) {
  const DefaultRounding keeps_subnormals;
  const bool f64 = problem.precision == Precision::f64;
  const bool tensor = !f64 && problem.precision != Precision::f32;
  const auto k = static_cast<double>(problem.k);
  const double root = std::sqrt(k);
  // Tensor cores truncate their sums, which doubles the unit roundoff and gives every error the same sign.
  const double u = f64 ? 0x1p-53 : tensor ? 0x1p-23 : 0x1p-24;

  const Storage result = problem.result.storage;
  output_ = result == Storage::f16 ? 0x1p-11 : result == Storage::bf16 ? 0x1p-8 : 0;
  own_ = 5.5 * output_ * std::numbers::inv_sqrt3;
  shared_ = u * (32 + (f64 ? 24 : 6) * root + (tensor ? k / 4 : 0));
  if (problem.precision == Precision::tf32) shared_ += 5 * 0x1p-11;
  if (problem.precision == Precision::bf16) shared_ += 3 * 0x1p-16;  // B·w as two BF16 numbers

  // In FP64 and on tensor cores the recomputation rounds too.
  const double sums = problem.precision == Precision::f32 ? 1 : 2;
  walk_ = u * (8 + (f64 ? 12 : tensor ? 4 : 2) * root);
  drift_ = u * k;
  if (problem.precision == Precision::f32) least_coherence_ = 0.25;
  worst_ = std::expm1(u * (sums * k + 8));
  if (problem.precision == Precision::tf32) input_ = 0x1p-9 * (1 + 0x1p-9);

  // Each of s partial sums is rounded, and then its sum with those before it. The errors walk at random,
  // unless the partial sums are alike; then all can lean one way, as when a large addend swallows them.
  const double s = problem.leeway.partial_sums;
  if (s > 1) {
    partial_ = output_ * std::min(2 * s, std::max(4 * std::sqrt(s), s / 2));
    coherent_partial_ = std::max(partial_, output_ * (s + 2));
    typical_reach_ = 2 / std::max(root, 2.0);
  }

  using Float = std::numeric_limits<float>;
  const double lost = f64 ? smallest_subnormal<double> : tensor ? Float::min() : Float::denorm_min();
  underflow_ =
      (k + 4) * (std::max(std::fabs(problem.alpha), 1.0) * lost) +
      (result == Storage::f16 ? (1 + (s - 1) * std::max(std::fabs(problem.alpha), 1.0)) * 0x1p-24 : 0);
  safe_sum_ = f64 ? safe_maximum<double> : safe_maximum<float>;
  const Storage c = problem.rounded ? problem.rounded.storage : result;
  infinite_from_ = c == Storage::f16    ? 65520
                   : c == Storage::bf16 ? 0x1.FFp127
                                        : std::numeric_limits<double>::infinity();
}

}  // namespace checkmat::detail
