#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "gemm/code.hpp"
#include "gemm/mma.cuh"
#include "gemm/thresholds.hpp"

namespace checkmat::detail {

template <Precision P>
using InputOf = std::conditional_t<
    P == Precision::f64, double,
    std::conditional_t<P == Precision::f16, Half, std::conditional_t<P == Precision::bf16, BFloat16, float>>>;

/// A warp's Dots of 32 × 32 elements, as eight results of 16 × 8. FP32 is summed in FP64. The narrower precisions
/// are summed on their own tensor cores, but only for one chunk, and the chunks are added with proper rounding.
template <Precision P>
class WarpSums {
 public:
  using T = InputOf<P>;
  static constexpr bool wide = P == Precision::f64 || P == Precision::f32;

  /// Result r has the rows of a[r / 4], and the columns of half r % 2 of b[r / 2 % 2]. Only FP64 heeds `measure`,
  /// since there Σ|a||b| costs as much as the sum.
  template <Word R>
  __device__ __forceinline__ void add(const Fragment<R> (&a)[2], const Fragment<R> (&b)[2], bool measure) {
    const auto each = [&](auto&& operand, auto&& step) {
      const decltype(a[0].map(operand)) x[2]{a[0].map(operand), a[1].map(operand)};
      const decltype(b[0].map(operand)) y[2]{b[0].map(operand), b[1].map(operand)};
#pragma unroll
      for (int r = 0; r < 8; ++r) step(r, x[r / 4], y[r / 2 % 2]);
    };
    if constexpr (wide) {
      each([](R v) { return static_cast<double>(v); }, [&](int r, auto& x, auto& y) { mma(sum_[r], x, y, r % 2); });
    } else {
      each([](R v) { return word(v); }, [&](int r, auto& x, auto& y) { mma<T>(chunk_[r], x, y, r % 2); });
    }
    if constexpr (P == Precision::f64) {
      if (measure) each([](R v) { return fabs(v); }, [&](int r, auto& x, auto& y) { mma(size_[r], x, y, r % 2); });
    } else {
      each([](R v) { return magnitude(v); }, [&](int r, auto& x, auto& y) { mma<T>(size_[r], x, y, r % 2); });
    }
  }

  __device__ __forceinline__ void end_chunk() {
#pragma unroll
    for (int e = 0; e < 32; ++e) {
      auto& sum = sum_[e / 4][e % 4];
      if constexpr (!wide) {
        sum += chunk_[e / 4][e % 4];
        chunk_[e / 4][e % 4] = 0;
      }
      reach_[e] = fmaxf(reach_[e], fabsf(leading_word(sum)));
    }
  }

  [[nodiscard]] __device__ __forceinline__ Dot<Scalar<T>> dot(int e) const {
    const auto reach = wide ? static_cast<Scalar<T>>(from_high_word(to_bits(reach_[e]))) : reach_[e];
    return {sum_[e / 4][e % 4], size_[e / 4][e % 4], reach};
  }

  /// Where element e of lane 0 lies.
  [[nodiscard]] __device__ __forceinline__ static constexpr int row(int e) { return e / 16 * 16 + e / 2 % 2 * 8; }
  [[nodiscard]] __device__ __forceinline__ static constexpr int col(int e) { return e / 4 % 4 * 8 + e % 2; }

 private:
  __device__ __forceinline__ static std::uint32_t word(float value) { return to_tf32(value); }
  __device__ __forceinline__ static std::uint32_t word(std::uint32_t pair) { return pair; }

  template <Word R>
  __device__ __forceinline__ static std::uint32_t magnitude(R value) {
    if constexpr (P == Precision::f32) {
      return (to_bits(value) & 0x7FFFFFFFU) + 0x1FFFU;  // rounded up to TF32
    } else {
      return normal_magnitude<T>(word(value));
    }
  }

  std::conditional_t<wide, double, float> sum_[8][4]{};
  float chunk_[wide ? 1 : 8][4]{};
  Scalar<T> size_[8][4]{};
  float reach_[32]{};
};

}  // namespace checkmat::detail
