#pragma once

// The tensor-core instructions of compute capability 8.0 and later. Lane 4g + t of a warp holds
//   of a 16-line fragment:  lines g, g + 8, g, g + 8; the first two early in the depth, and the others late
//   of a 16 × 8 result:     (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1)
// A fragment of B's columns serves two results, the left or the right `half`.

#include <concepts>
#include <cstdint>

#include "gemm/problem.hpp"

namespace checkmat::detail {

template <Word Register>
struct Fragment {
  Register r[4];

  [[nodiscard]] __device__ __forceinline__ auto map(std::invocable<Register> auto&& f) const {
    return Fragment<decltype(f(r[0]))>{{f(r[0]), f(r[1]), f(r[2]), f(r[3])}};
  }
};

/// c += a·b, eight terms deep, whatever type T the doubles came from.
template <Real T>
__device__ __forceinline__ void mma(double (&c)[4], const Fragment<double>& a, const Fragment<double>& b,
                                    int half) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(a.r[0]), "d"(a.r[1]), "d"(a.r[2]), "d"(a.r[3]), "d"(b.r[half]), "d"(b.r[half + 2]));
#else
#pragma unroll
  for (int q = 0; q < 4; ++q) {
    double* const pair = q % 2 == 0 ? c : c + 2;
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(pair[0]), "+d"(pair[1])
        : "d"(a.r[q]), "d"(b.r[half + q / 2 * 2]));
  }
#endif
}

#define CHECKMAT_MMA(shape, type)                                  \
  asm("mma.sync.aligned." shape ".row.col.f32." type "." type      \
      ".f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])             \
      : "r"(a.r[0]), "r"(a.r[1]), "r"(a.r[2]), "r"(a.r[3]), "r"(b.r[half]), "r"(b.r[half + 2]))

/// c += a·b: eight terms deep in TF32, for `float`, and otherwise sixteen.
template <Element T>
__device__ __forceinline__ void mma(float (&c)[4], const Fragment<std::uint32_t>& a,
                                    const Fragment<std::uint32_t>& b, int half) {
  if constexpr (std::same_as<T, float>) CHECKMAT_MMA("m16n8k8", "tf32");
  if constexpr (std::same_as<T, Half>) CHECKMAT_MMA("m16n8k16", "f16");
  if constexpr (std::same_as<T, BFloat16>) CHECKMAT_MMA("m16n8k16", "bf16");
}

#undef CHECKMAT_MMA

__device__ __forceinline__ std::uint32_t to_tf32(float value) {
  std::uint32_t rounded = 0;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(rounded) : "f"(value));
  return rounded;
}

/// The magnitudes of a register's one or two operands, but no less than the smallest normal number.
template <Element T>
__device__ __forceinline__ std::uint32_t normal_magnitude(std::uint32_t word) {
  std::uint32_t result = greatest(word & 0x7FFFFFFFU, 0x00800000U);
  if constexpr (std::same_as<T, Half>)
    asm("max.f16x2 %0, %1, %2;" : "=r"(result) : "r"(word & 0x7FFF7FFFU), "r"(0x04000400U));
  if constexpr (std::same_as<T, BFloat16>)
    asm("max.bf16x2 %0, %1, %2;" : "=r"(result) : "r"(word & 0x7FFF7FFFU), "r"(0x00800080U));
  return result;
}

}  // namespace checkmat::detail
