// The prediction of a small product's checksums. For a B of 32 columns cuBLAS starts so few blocks that it
// can take as long as the product itself.

#include <concepts>
#include <cstdint>

#include "chain.cuh"
#include "gemm/kernels.hpp"
#include "gemm/mma.cuh"
#include "limits.hpp"

namespace checkmat::detail {
namespace {

constexpr int warps = 16;
constexpr int rows = 16;  ///< of one block, whose warps take the terms in turn

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800

constexpr int cols = 32;

/// A float as the sum of two TF32 numbers. Tensor cores ignore the last 13 bits of the second.
struct Halves {
  Fragment<std::uint32_t> high;
  Fragment<std::uint32_t> low;
};

__device__ __forceinline__ Halves operand(const Fragment<float>& x) {
  const auto high = [](float value) { return (to_bits(value) + 0x1000U) & 0xFFFFE000U; };
  return {x.map(high), x.map([&](float value) { return to_bits(value - from_bits<float>(high(value))); })};
}

__device__ __forceinline__ Fragment<double> operand(const Fragment<double>& x) { return x; }

/// Three of the four products of the halves give the precision of a float.
__device__ __forceinline__ void add_product(float (&sums)[4], const Halves& a, const Halves& b, int half) {
  float terms[4]{};
  mma<float>(terms, a.low, b.high, half);
  mma<float>(terms, a.high, b.low, half);
  mma<float>(terms, a.high, b.high, half);
#pragma unroll
  for (int e = 0; e < 4; ++e) sums[e] += terms[e];
}

__device__ __forceinline__ void add_product(double (&sums)[4], const Fragment<double>& a,
                                            const Fragment<double>& b, int half) {
  mma<double>(sums, a, b, half);
}

/// The terms of a warp's step. Their order is free, so a lane takes 16 bytes of neighbours.
template <Real T>
struct Step {
  static constexpr int run = 16 / sizeof(T);
  static constexpr int depth = 4 * run;

  struct alignas(16) Run {
    T term[run];
  };

  Run lines[6]{};  ///< this lane's two rows of A, and four columns of B

  /// `left` of the terms from `first` on exist. B's columns are padded to 16 bytes.
  __device__ __forceinline__ void load(const T* const (&from)[6], Size a_step, int first, int left) {
#pragma unroll
    for (int line = 0; line < 6; ++line) {
      if (line >= 2 && left > 0) lines[line] = *reinterpret_cast<const Run*>(from[line] + first);
#pragma unroll
      for (int t = 0; t < run; ++t) {
        if (line < 2 && t < left) lines[line].term[t] = from[line][(first + t) * a_step];
        if (line >= 2 && t >= left) lines[line].term[t] = 0;
      }
    }
  }

  __device__ __forceinline__ void add_to(T (&sums)[4][4]) const {
#pragma unroll
    for (int t = 0; t < run; t += 2) {
      const auto pair = [&](int line) {
        const T* upper = lines[line].term + t;
        const T* lower = lines[line + 1].term + t;
        return operand(Fragment<T>{{upper[0], lower[0], upper[1], lower[1]}});
      };
#pragma unroll
      for (int j = 0; j < 4; ++j) add_product(sums[j], pair(0), pair(2 + j / 2 * 2), j % 2);
    }
  }
};

#endif

template <Real T>
__global__ void __launch_bounds__(warps* warp_size, 1)
    narrow_product([[maybe_unused]] const __grid_constant__ Problem p) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  constexpr int burst = 2;  // steps in flight
  __shared__ T parts[warps / 2][cols][rows + 1];
  const int thread = static_cast<int>(threadIdx.x);
  const int warp = thread / warp_size;
  const int line = thread % warp_size / 4;
  const auto down = static_cast<unsigned>(divide_up(p.m, rows));
  const Size top = Size{blockIdx.x % down} * rows;
  const Size batch = blockIdx.x / down;
  // Lines beyond the last repeat it.
  const auto row = [&](int i) { return p.a.at<T>({least(top + line + i, p.m - 1), 0, batch}); };
  const auto col = [&](int j) { return p.b.at<T>({0, least<Size>(line + j, p.n - 1), batch}); };
  const T* const lines[6]{row(0), row(8), col(0), col(8), col(16), col(24)};
  const Place own{top + thread % rows, thread / rows, batch};
  const int k = static_cast<int>(p.k);
  follow_previous_kernel();
  T sum = p.holds(own) ? static_cast<T>(p.beta) * *p.result.at<T>(own) : 0;

  T sums[4][4]{};
  constexpr int round = warps * Step<T>::depth;
  int first = warp * Step<T>::depth + thread % 4 * Step<T>::run;
#pragma unroll 1
  for (int whole = k / (burst * round); whole > 0; --whole, first += burst * round) {
    Step<T> steps[burst];
#pragma unroll
    for (int s = 0; s < burst; ++s) steps[s].load(lines, p.a.col_step(), first + s * round, Step<T>::run);
#pragma unroll
    for (const Step<T>& step : steps) step.add_to(sums);
  }
#pragma unroll 1
  for (; first / Step<T>::depth * Step<T>::depth < k; first += round) {
    Step<T> step;
    step.load(lines, p.a.col_step(), first, k - first);
    step.add_to(sums);
  }
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    if (warp % 2 == half) {
#pragma unroll
      for (int e = 0; e < 16; ++e) {
        T& part = parts[warp / 2][e / 4 * 8 + thread % 4 * 2 + e % 2][e / 2 % 2 * 8 + line];
        part = (half == 0 ? 0 : part) + sums[e / 4][e % 4];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (const auto& part : parts) sum += part[thread / rows][thread % rows];
  if (p.holds(own)) *p.result.at<T>(own) = sum;
#endif
}

}  // namespace

void launch_narrow_product(const Problem& problem, Chain chain) {
  const auto kernel = problem.precision == Precision::f64 ? narrow_product<double> : narrow_product<float>;
  launch_chained(kernel, static_cast<unsigned>(divide_up(problem.m, rows) * problem.batches),
                 warps * warp_size, chain, problem);
}

}  // namespace checkmat::detail
