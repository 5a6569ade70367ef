#pragma once

// The two thresholds of a dense product, which docs/gemm.md derives: a tight one that makes a checksum
// suspicious, and a generous one beyond which an element is wrong.

#include <cmath>
#include <cstdint>
#include <limits>

#include "gemm/problem.hpp"

namespace checkmat::detail {

/// An element of A·B, computed again, with what its rounding depends on.
template <Real S>
struct alignas(sizeof(S) == 4 ? 16 : 8) Dot {
  double sum = 0;
  S size = 0;   ///< Σ|a||b|, or a lower bound
  S reach = 0;  ///< the largest partial sum, sampled every few terms

  /// Continues with the terms that follow.
  CHECKMAT_SHARED void append(const Dot& next) {
    reach = greatest(reach, static_cast<S>(std::fabs(sum)) + next.reach);
    size += next.size;
    sum += next.sum;
  }
};

/// What is added to an element of α·A·B: β·old and the bias.
struct Addend {
  double sum = 0;
  double size = 0;  ///< the sum of their magnitudes
};

/// An element of the result beside its recomputation.
struct Comparison {
  double exact = 0;
  double gap = 0;
  double tolerance = 0;
  double size = 0;        ///< |α|·Σ|a||b| + |β·old|
  double stored_sum = 0;  ///< a bound on the partial sums that were rounded as the result is, if any were

  [[nodiscard]] CHECKMAT_SHARED bool agrees() const {
    return gap <= tolerance && tolerance <= std::numeric_limits<double>::max();
  }
};

class Thresholds {
 public:
  explicit Thresholds(const Problem& problem);

  /// What a checksum's gap may be, given the norm of its own weighted terms, and the mean norm in its row.
  [[nodiscard]] CHECKMAT_SHARED double suspicion(double norm, double row_norm) const {
    return own_ * norm + shared_ * greatest(norm, row_norm);
  }

  /// With `worst_case`, the tolerance holds for any order of summation.
  template <Real S>
  [[nodiscard]] CHECKMAT_SHARED Comparison compare(double value, const Dot<S>& dot, double alpha,
                                                   Addend addend, bool worst_case = false) const {
    const double product = alpha * dot.sum;
    const double exact = product + addend.sum;
    const double terms = std::fabs(alpha) * static_cast<double>(greatest(dot.size, dot.reach));
    const double size = terms + addend.size;
    const double reach = std::fabs(alpha) * static_cast<double>(dot.reach) + addend.size;
    const double coherence = 2 * reach >= size ? 2 : 4 * reach >= size ? 1 : 6 * reach >= size ? 0.5 : 0;
    const double likely = walk_ * size + drift_ * greatest(coherence, least_coherence_) * reach;
    const double summation = worst_case ? worst_ * size : least(worst_ * size, likely);
    const double stored = std::fabs(exact) + (addend.size == 0 ? 0 : std::fabs(product) + addend.size);
    const double partial = greatest(reach, typical_reach_ * terms);
    const double rounded = (coherence > 0 ? coherent_partial_ : partial_) * partial;
    return {exact, std::fabs(value - exact),
            (summation + input_ * terms) * (1 + output_) + output_ * stored + rounded + underflow_, size,
            partial_ > 0 ? 4 * greatest<double>(partial, dot.reach) : 0};
  }

  /// A few operations in S that accept most of what compare() does, and nothing beyond its tolerance.
  template <Real S>
  [[nodiscard]] CHECKMAT_SHARED bool surely_agrees(S value, const Dot<S>& dot, S alpha, S addend) const {
    const S exact = multiply_add(alpha, static_cast<S>(dot.sum), addend);
    const S terms = std::fabs(alpha) * greatest(dot.size, dot.reach);
    const S size = terms + std::fabs(addend);
    const S drift = static_cast<S>(drift_ * least_coherence_) * std::fabs(alpha) * dot.reach;
    const S tolerance =
        least(static_cast<S>(worst_) * size, multiply_add(static_cast<S>(walk_), size, drift)) +
        multiply_add(static_cast<S>(input_), terms, static_cast<S>(underflow_)) +
        multiply_add(static_cast<S>(partial_), std::fabs(alpha) * dot.reach,
                     static_cast<S>(output_) * std::fabs(exact));
    const int passed = int{std::fabs(value - exact) <= tolerance} & int{is_finite(tolerance)} &
                       int{std::fabs(value) < static_cast<S>(infinite_from_)};
    return passed != 0;
  }

  /// Whether NaN, Inf or an overflow that is no fault may be behind a disagreement. `size` is Σ|a||b|.
  [[nodiscard]] CHECKMAT_SHARED bool beyond_judging(double value, const Comparison& comparison,
                                                    double size) const {
    const bool in_range = is_finite(comparison.exact) && comparison.size <= safe_sum_ && size <= safe_sum_;
    if (!in_range || (!is_finite(value) && comparison.stored_sum >= infinite_from_)) return true;
    return std::fabs(value) >= infinite_from_ && (value > 0) == (comparison.exact > 0) &&
           std::fabs(comparison.exact) + comparison.tolerance >= infinite_from_ &&
           (comparison.agrees() || !is_finite(value));
  }

  /// Whether a value is finite as an element of C.
  [[nodiscard]] CHECKMAT_SHARED bool fits(double value) const { return std::fabs(value) < infinite_from_; }

 private:
  double own_ = 0;
  double shared_ = 0;

  double walk_ = 0;             ///< rounding errors that are independent, per unit of Σ|a||b|
  double drift_ = 0;            ///< those that all lean one way, per unit of the largest partial sum
  double least_coherence_ = 2;  ///< only FP32 has a floor so tight that the drift must follow the data
  double worst_ = 0;            ///< the rigorous bound, per unit of Σ|a||b|
  double input_ = 0;
  double output_ = 0;
  double partial_ = 0;           ///< partial sums that are rounded as the result is, per unit of the largest
  double coherent_partial_ = 0;  ///< the same, where the terms hardly cancel
  double typical_reach_ = 0;  ///< the least that this is taken to be, per unit of Σ|a||b|: it is only sampled
  double underflow_ = 0;
  double safe_sum_ = 0;
  double infinite_from_ = 0;
};

}  // namespace checkmat::detail
