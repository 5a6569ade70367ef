#pragma once

// Checks of vector and scalar arithmetic. Each reaches the result by other operations on other operands, so a
// unit that repeats its error does not pass, and each bound is rigorous, so none can raise a false alarm.

#include <cmath>

#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat::detail {

/// Whether result = a·x + b·y up to rounding, found by taking three times the terms from three times the
/// result. The bound comes from the inputs alone, so a corrupt result cannot widen it. Inputs that are not
/// finite, or whose terms exceed safe_maximum / 4, may pass unchecked.
template <Real T>
CHECKMAT_SHARED bool combination_holds(T result, T a, T x, T b, T y) {
  const T second = (3 * b) * y;
  const T size = multiply_add(std::fabs(3 * a), std::fabs(x), std::fabs(second));
  const T residue = multiply_add(-3 * a, x, 3 * result) - second;
  return std::fabs(residue) <= multiply_add(12 * unit_roundoff<T>, size, 8 * smallest_subnormal<T>) ||
         !(size <= safe_maximum<T>);
}

/// The same for result = a·x.
template <Real T>
CHECKMAT_SHARED bool product_holds(T result, T a, T x) {
  const T size = std::fabs((3 * a) * x);
  return std::fabs(multiply_add(-3 * a, x, 3 * result)) <=
             multiply_add(12 * unit_roundoff<T>, size, 8 * smallest_subnormal<T>) ||
         !(size <= safe_maximum<T>);
}

/// Whether quotient = numerator / denominator, rounded to T. Operands that overflow, or are not finite, pass.
template <Real T>
CHECKMAT_SHARED bool quotient_holds(T quotient, double numerator, double denominator) {
  const double size = std::fabs(numerator);
  const double residue = multiply_add(static_cast<double>(quotient), denominator, -numerator);
  const double relative = 4 * static_cast<double>(unit_roundoff<T>) * size;
#ifndef __CUDA_ARCH__
  if (std::fabs(residue) <= relative) return true;  // a subnormal product takes some CPUs 150 cycles
#endif
  const double allowed = relative + std::fabs(denominator) * static_cast<double>(smallest_subnormal<T>) +
                         4 * smallest_subnormal<double>;
  return std::fabs(residue) <= allowed ||
         !(size < std::fabs(denominator) * static_cast<double>(safe_maximum<T>)) || !is_finite(denominator);
}

/// An inner product, summed in FP64 beside a shadow of three times its terms. `Dot<false>` has no shadow.
template <bool Checked>
struct Dot {
  double value = 0;
  double shadow = 0;
  double magnitude = 0;

  CHECKMAT_SHARED void add(double a, double b) {
    value = multiply_add(a, b, value);
    shadow = multiply_add(3 * a, b, shadow);
    magnitude = multiply_add(std::fabs(a), std::fabs(b), magnitude);
  }

  CHECKMAT_SHARED void merge(const Dot& other) {
    value += other.value;
    shadow += other.shadow;
    magnitude += other.magnitude;
  }

  /// `chain` is the longest run of additions in the sum. Terms that overflow, or are not finite, pass.
  [[nodiscard]] CHECKMAT_SHARED bool holds(double chain) const {
    // Up to 2³¹ terms may each be off by the smallest subnormal, but terms that all vanish add up to nothing.
    const double underflow = magnitude == 0 && shadow == 0 ? 0 : 1e-310;
    return std::fabs(3 * value - shadow) <= 8 * unit_roundoff<double> * (chain + 2) * magnitude + underflow ||
           !(magnitude <= safe_maximum<double>);
  }
};

template <>
struct Dot<false> {
  double value = 0;

  CHECKMAT_SHARED void add(double a, double b) { value = multiply_add(a, b, value); }
  CHECKMAT_SHARED void merge(const Dot& other) { value += other.value; }
  [[nodiscard]] CHECKMAT_SHARED static bool holds(double) { return true; }
};

}  // namespace checkmat::detail
