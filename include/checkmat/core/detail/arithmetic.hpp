#pragma once

// Scalar helpers that give the same meaning to host and device code.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include <checkmat/core/detail/qualifiers.hpp>
#include <checkmat/core/types.hpp>

namespace checkmat::detail {

template <class T>
concept Number = std::is_arithmetic_v<T>;

/// A number of 32 or 64 bits: what digests read and faults strike.
template <class T>
concept Word = Number<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <Word T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// Reads memory as a T, whatever type was stored there.
template <Word T>
CHECKMAT_SHARED T load_as(const void* address) {
  T value;
  std::memcpy(&value, __builtin_assume_aligned(address, sizeof(T)), sizeof(T));
  return value;
}

template <Word T>
CHECKMAT_SHARED void store_as(void* address, T value) {
  std::memcpy(__builtin_assume_aligned(address, sizeof(T)), &value, sizeof(T));
}

template <Word T>
CHECKMAT_SHARED Bits<T> to_bits(T value) {
  return load_as<Bits<T>>(&value);
}

template <Word T>
CHECKMAT_SHARED T from_bits(Bits<T> bits) {
  return load_as<T>(&bits);
}

/// The sign, the exponent and 20 bits of the fraction. Magnitudes sort as these words do, with NaN last.
CHECKMAT_SHARED std::uint32_t high_word(double value) {
  return static_cast<std::uint32_t>(to_bits(value) >> 32);
}

CHECKMAT_SHARED double from_high_word(std::uint32_t word) {
  return from_bits<double>(std::uint64_t{word} << 32);
}

inline constexpr std::uint32_t infinite_high_word = 0x7FF00000;

template <Real T>
inline constexpr T unit_roundoff = std::numeric_limits<T>::epsilon() / 2;

template <Real T>
inline constexpr T smallest_subnormal = std::numeric_limits<T>::denorm_min();

/// Device code in a user's build may not call numeric_limits.
template <Real T>
inline constexpr T largest_finite = std::numeric_limits<T>::max();

/// Sums of magnitudes up to this size cannot have overflowed on the way, in any order.
template <Real T>
inline constexpr T safe_maximum = largest_finite<T> / 4;

inline constexpr Size no_row = std::numeric_limits<Size>::max();

template <Real T>
CHECKMAT_SHARED bool is_finite(T value) {
  return std::fabs(value) <= largest_finite<T>;
}

/// a·b + c. The library is compiled without contraction, so this is fused on a GPU and nowhere else.
template <Real T>
CHECKMAT_SHARED T multiply_add(T a, T b, T c) {
#ifdef __CUDA_ARCH__
  return std::fma(a, b, c);
#else
  return a * b + c;
#endif
}

// By value, unlike std::min and std::max, so that device code may pass host constants.
template <Number T>
CHECKMAT_SHARED constexpr T least(T a, T b) {
  return b < a ? b : a;
}

template <Number T>
CHECKMAT_SHARED constexpr T greatest(T a, T b) {
  return a < b ? b : a;
}

CHECKMAT_SHARED constexpr Size divide_up(Size a, Size b) { return (a + b - 1) / b; }

/// A sum of products as accurate as if it were formed in twice the precision of a double (Dot2 of Ogita, Rump
/// and Oishi).
struct CompensatedSum {
  double high = 0;
  double low = 0;

  CHECKMAT_SHARED void add(double a, double b) {
    const double product = a * b;
    const double sum = high + product;
    const double kept = sum - high;
    low += std::fma(a, b, -product) + ((high - (sum - kept)) + (product - kept));
    high = sum;
  }

  [[nodiscard]] CHECKMAT_SHARED double value() const { return is_finite(high) ? high + low : high; }
};

}  // namespace checkmat::detail
