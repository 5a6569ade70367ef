// The prediction of a small product's checksums. For a B of 32 columns cuBLAS starts so few blocks that it can take
// as long as the product itself.

#include <concepts>
#include <cstdint>

#include "gemm/chain.cuh"
#include "gemm/kernels.hpp"
#include "gemm/mma.cuh"
#include "limits.hpp"

namespace checkmat::detail {
namespace {

constexpr int warps = 16;
constexpr int rows = 16;  ///< of one block, whose warps take the terms in turn
constexpr int cols = 32;

/// sums += a·b, for the left half of b. A float is the sum of two TF32 numbers, and three of their four products give its precision.
template <Real T>
__device__ __forceinline__ void add_product(T (&sums)[4], const Fragment<T>& a, const Fragment<T>& b) {
  if constexpr (std::same_as<T, double>) {
    mma<T>(sums, a, b, 0);
  } else {
    const auto high = [](float x) { return to_tf32(x); };
    const auto low = [](float x) { return to_tf32(x - from_bits<float>(to_tf32(x))); };
    float terms[4]{};
    mma<float>(terms, a.map(low), b.map(high), 0);
    mma<float>(terms, a.map(high), b.map(low), 0);
    mma<float>(terms, a.map(high), b.map(high), 0);
#pragma unroll
    for (int e = 0; e < 4; ++e) sums[e] += terms[e];
  }
}

/// The terms of a warp's step, as fragments. The order of terms is free, so a lane takes 16 bytes of neighbours.
template <Real T>
struct Step {
  static constexpr int run = 16 / sizeof(T);
  static constexpr int depth = 4 * run;

  struct alignas(16) Run {
    T term[run];
  };

  T a[2][run];
  Run b[4];

  /// `lines` are this lane's two rows of A and four columns of B, which are padded to 16 bytes.
  __device__ __forceinline__ void load(const T* const (&lines)[6], Size a_step, int first, int k) {
#pragma unroll
    for (int t = 0; t < run; ++t) {
      a[0][t] = first + t < k ? lines[0][(first + t) * a_step] : 0;
      a[1][t] = first + t < k ? lines[1][(first + t) * a_step] : 0;
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) b[j] = *reinterpret_cast<const Run*>(lines[2 + j] + (first < k ? first : 0));
  }

  __device__ __forceinline__ void add_to(T (&sums)[4][4], int first, int k) const {
    const auto in_b = [&](int j, int t) { return first + t < k ? b[j].term[t] : 0; };
#pragma unroll
    for (int t = 0; t < run; t += 2) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        add_product<T>(sums[j], {{a[0][t], a[1][t], a[0][t + 1], a[1][t + 1]}},
                       {{in_b(j, t), 0, in_b(j, t + 1), 0}});
      }
    }
  }
};

template <Real T>
__global__ void __launch_bounds__(warps* warp_size, 1)
    narrow_product([[maybe_unused]] const __grid_constant__ Problem p) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  constexpr int burst = 3;  // steps in flight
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
#pragma unroll 1
  for (int from = warp * Step<T>::depth; from < k; from += burst * round) {
    const int first = from + thread % 4 * Step<T>::run;
    Step<T> steps[burst];
#pragma unroll
    for (int s = 0; s < burst; ++s) steps[s].load(lines, p.a.col_step(), first + s * round, k);
#pragma unroll
    for (int s = 0; s < burst; ++s) steps[s].add_to(sums, first + s * round, k);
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
  launch_chained(kernel, static_cast<unsigned>(divide_up(problem.m, rows) * problem.batches), warps * warp_size,
                 chain, problem);
}

}  // namespace checkmat::detail
