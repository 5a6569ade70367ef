#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "gemm/code.hpp"
#include "gemm/mma.cuh"

namespace checkmat::detail {

template <Precision P>
using InputOf = std::conditional_t<
    P == Precision::f64, double,
    std::conditional_t<P == Precision::f16, Half, std::conditional_t<P == Precision::bf16, BFloat16, float>>>;

/// A bound in 16 bits, rounded up.
template <Real S>
__device__ __forceinline__ std::uint32_t pack_bound(S bound) {
  return least((size_word(bound) + 0x7FFFU) >> 15, 0xFFFFU);
}

template <Real S>
__device__ __forceinline__ S unpack_bound(std::uint32_t bits) {
  return from_bits<S>(Bits<S>{bits} << (8 * sizeof(S) - 17));
}

/// A warp's sums for 32 × 32 elements, as eight results of 16 × 8. FP32 is summed in FP64. The narrower
/// precisions are summed on their own tensor cores, but only for one chunk, and the chunks are added with
/// proper rounding.
template <Precision P>
class WarpSums {
 public:
  using T = InputOf<P>;

  /// Whether Σ|a||b| takes a pass of its own, in the same registers, which may then cover only a sample. In
  /// FP32 it costs little beside the sum, and the tolerance needs all of it.
  static constexpr bool two_passes = P != Precision::f32;

  /// Result r has the rows of a[r / 4], and the columns of half r % 2 of b[r / 2 % 2].
  template <bool Magnitudes, Word R>
  __device__ __forceinline__ void add(const Fragment<R> (&a)[2], const Fragment<R> (&b)[2]) {
    const auto each = [&](auto& results, auto&& operand) {
      const decltype(a[0].map(operand)) x[2]{a[0].map(operand), a[1].map(operand)};
      const decltype(b[0].map(operand)) y[2]{b[0].map(operand), b[1].map(operand)};
#pragma unroll
      for (int r = 0; r < 8; ++r) mma<T>(results[r], x[r / 4], y[r / 2 % 2], r % 2);
    };
    if constexpr (Magnitudes) {
      each(sum_, [](R v) { return magnitude(v); });
    } else if constexpr (wide) {
      each(sum_, [](R v) { return static_cast<double>(v); });
    } else {
      each(chunk_, [](R v) { return word(v); });
    }
    if constexpr (!two_passes) each(size_, [](R v) { return magnitude(v); });
  }

  __device__ __forceinline__ void end_chunk() {
#pragma unroll
    for (int e = 0; e < 32 && !wide; ++e) {
      sum_[e / 4][e % 4] += chunk_[e / 4][e % 4];
      chunk_[e / 4][e % 4] = 0;
    }
#pragma unroll
    for (int pair = 0; pair < 16; ++pair) {
      const std::uint32_t tops = __byte_perm(to_bits(leading_word(sum_[pair / 2][pair % 2 * 2])),
                                             to_bits(leading_word(sum_[pair / 2][pair % 2 * 2 + 1])), 0x7632);
      asm("max.bf16x2 %0, %0, %1;" : "+r"(reach_[pair]) : "r"(tops & 0x7FFF7FFFU));
    }
  }

  /// Puts Σ|a||b| aside.
  __device__ __forceinline__ void end_magnitudes() {
#pragma unroll
    for (int pair = 0; pair < 16; ++pair) {
      auto* const two = &sum_[pair / 2][pair % 2 * 2];
      packed_size_[pair] = pack_bound(two[0]) | pack_bound(two[1]) << 16;
      two[0] = 0;
      two[1] = 0;
    }
  }

  [[nodiscard]] __device__ __forceinline__ Scalar<T> sum(int e) const {
    return static_cast<Scalar<T>>(sum_[e / 4][e % 4]);
  }

  /// Dot::size and, below it, Dot::reach, each as pack_bound() gives it.
  [[nodiscard]] __device__ __forceinline__ std::uint32_t bounds(int e) const {
    const auto half = [&](const std::uint32_t (&pairs)[16]) {
      return pairs[e / 2] >> (e % 2 * 16) & 0xFFFFU;
    };
    const std::uint32_t size = two_passes ? half(packed_size_) : pack_bound(size_[e / 4][e % 4]);
    if constexpr (P == Precision::f32)
      return size << 16 | pack_bound(static_cast<float>(unpack_bound<double>(2 * half(reach_))));
    return size << 16 | 2 * half(reach_);
  }

  /// Where element e of lane 0 lies.
  [[nodiscard]] __device__ __forceinline__ static constexpr int row(int e) {
    return e / 16 * 16 + e / 2 % 2 * 8;
  }
  [[nodiscard]] __device__ __forceinline__ static constexpr int col(int e) { return e / 4 % 4 * 8 + e % 2; }

 private:
  static constexpr bool wide = P == Precision::f64 || P == Precision::f32;

  __device__ __forceinline__ static std::uint32_t word(float value) { return to_tf32(value); }
  __device__ __forceinline__ static std::uint32_t word(std::uint32_t pair) { return pair; }

  template <Word R>
  __device__ __forceinline__ static auto magnitude(R value) {
    if constexpr (P == Precision::f64) {
      return fabs(value);
    } else if constexpr (P == Precision::f32) {
      return least(size_word(value) + 0x1FFFU, 0x7F7FE000U);  // rounded up to TF32
    } else {
      return normal_magnitude<T>(word(value));
    }
  }

  std::conditional_t<wide, double, float> sum_[8][4]{};
  float chunk_[8][4]{};
  float size_[8][4]{};
  std::uint32_t packed_size_[16]{};
  std::uint32_t reach_[16]{};  ///< the first 16 bits of two partial sums in each
};

}  // namespace checkmat::detail
