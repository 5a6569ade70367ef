#pragma once

// The 16-bit formats, as storage. They have the bits of CUDA's __half and __nv_bfloat16, so a pointer to
// those may be cast.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat {

/// IEEE binary16: 5 bits of exponent and 10 of fraction.
struct Half {
  std::uint16_t bits = 0;

  Half() = default;

  /// Rounds to nearest, ties to even.
  CHECKMAT_SHARED explicit Half(float value) {
#ifdef __CUDA_ARCH__
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
    const std::uint32_t size = detail::to_bits(value) & 0x7FFFFFFFU;
    std::uint32_t rounded = size > 0x7F800000U ? 0x7FFFU : 0x7C00U;
    if (size < 0x477FF000U) {
      // Each binade below 2⁻¹⁴ drops one more bit of the significand.
      const std::uint32_t exponent = size >> 23;
      const std::uint32_t dropped = exponent > 112 ? 13 : detail::least(126 - exponent, 31U);
      const std::uint32_t whole = exponent > 112 ? size - (112U << 23) : (size & 0x7FFFFFU) | 0x800000U;
      rounded = (whole + (1U << (dropped - 1)) - 1 + (whole >> dropped & 1U)) >> dropped;
    }
    bits = static_cast<std::uint16_t>((detail::to_bits(value) >> 16 & 0x8000U) | rounded);
#endif
  }

  CHECKMAT_SHARED explicit operator float() const {
    float value = 0;
#ifdef __CUDA_ARCH__
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
#else
    const std::uint32_t size = bits & 0x7FFFU;
    value = size < 0x400U ? static_cast<float>(size) * 0x1p-24F
                          : detail::from_bits<float>((size << 13) + ((size < 0x7C00U ? 112U : 224U) << 23));
    value = detail::from_bits<float>(detail::to_bits(value) | (bits & 0x8000U) << 16);
#endif
    return value;
  }
};

/// The upper half of a float: 8 bits of exponent and 7 of fraction.
struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;

  /// Rounds to nearest, ties to even.
  CHECKMAT_SHARED explicit BFloat16(float value) {
    const std::uint32_t word = detail::to_bits(value);
    const bool is_nan = (word & 0x7FFFFFFFU) > 0x7F800000U;
    bits = static_cast<std::uint16_t>(is_nan ? 0x7FFFU : (word + 0x7FFFU + (word >> 16 & 1U)) >> 16);
  }

  CHECKMAT_SHARED explicit operator float() const {
    return detail::from_bits<float>(static_cast<std::uint32_t>(bits) << 16);
  }
};

/// What a dense matrix may hold.
template <class T>
concept Element = Real<T> || std::same_as<T, Half> || std::same_as<T, BFloat16>;

/// The type in which products of T are summed, and of their α and β.
template <Element T>
using Scalar = std::conditional_t<std::same_as<T, double>, double, float>;

}  // namespace checkmat
