#pragma once

// Dense elimination in shared memory, eight columns at a time. Earlier columns are applied by products, and
// each row is then solved by substitution: multiplying by an inverse would lose the backward stability that
// the checksums count on.

#include <concepts>

#include "cholesky/signals.cuh"
#include "gemm/mma.cuh"

namespace checkmat::detail {

inline constexpr int step_width = 8;

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
template <Real T>
inline constexpr bool on_tensor_cores = std::same_as<T, double>;
#else
template <Real T>
inline constexpr bool on_tensor_cores = false;
#endif

/// The lower triangle of a matrix of `rows` rows, column by column.
template <Real T>
struct Packed {
  using Value = T;
  T* data;
  int rows;

  CHECKMAT_SHARED static constexpr int size(int rows) { return rows * (rows + 1) / 2; }
  [[nodiscard]] __device__ __forceinline__ int column(int j) const { return j * (2 * rows - 1 - j) >> 1; }
  __device__ __forceinline__ T& operator()(int i, int j) const { return data[column(j) + i]; }
};

/// A tile, whose pitch keeps the loads of fragments free of bank conflicts.
template <Real T>
struct Square {
  using Value = T;
  static constexpr int pitch = front_tile + 4;
  T* data;

  __device__ __forceinline__ T& operator()(int i, int j) const { return data[j * pitch + i]; }
};

template <class M>
concept SharedMatrix = Real<typename M::Value> && requires(M m) { m(0, 0); };

/// One warp does c(i, j) −= Σ c(i, d)·b(j, d) over d < depth, for 16 rows and 8 columns of a window.
template <bool Lower, SharedMatrix C, SharedMatrix B>
__device__ __forceinline__ void subtract_piece(C c, B b, FrontWindow window, int depth) {
  using T = typename C::Value;
  const int g = lane_rank() / 4;
  const int t = lane_rank() % 4;
  const int upper = least(window.top + g, window.bottom - 1);
  const int lower = least(window.top + g + 8, window.bottom - 1);
  T sum[4]{};
  if constexpr (on_tensor_cores<T>) {
    const int j = least(window.left + g, window.right - 1);
#pragma unroll 2
    for (int d = t; d < depth + t; d += step_width) {
      Fragment<T> x{};
      Fragment<T> y{};
      if (d < depth) x.r[0] = c(upper, d), x.r[1] = c(lower, d), y.r[0] = b(j, d);
      if (d + 4 < depth) x.r[2] = c(upper, d + 4), x.r[3] = c(lower, d + 4), y.r[2] = b(j, d + 4);
      mma<T>(sum, x, y, 0);
    }
  } else {
    const int left = least(window.left + 2 * t, window.right - 1);
    const int right = least(window.left + 2 * t + 1, window.right - 1);
#pragma unroll 4
    for (int d = 0; d < depth; ++d) {
#pragma unroll
      for (int e = 0; e < 4; ++e)
        sum[e] = multiply_add(c(e < 2 ? upper : lower, d), b(e % 2 == 0 ? left : right, d), sum[e]);
    }
  }
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    const int i = window.top + g + e / 2 * 8;
    const int j = window.left + 2 * t + e % 2;
    if (i < window.bottom && j < window.right && (!Lower || i >= j)) c(i, j) -= sum[e];
  }
}

__device__ __forceinline__ float inverse_root(float x) { return __frsqrt_rn(x); }

/// For a good pivot. The library's has a branch for other numbers, which no instruction can be moved across.
__device__ __forceinline__ double inverse_root(double x) {
  double guess = 0;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  const double error = multiply_add(-x * guess, guess, 1.0);
  return multiply_add(guess * error, multiply_add(error, 0.375, 0.5), guess);
}

/// Solves this thread's row in the step at column `first`. Each thread factors the step's diagonal block for
/// itself, which is quicker than handing it round. Returns whether the row's own pivot, if it has one, is
/// bad.
template <SharedMatrix M>
__device__ __forceinline__ bool eliminate_step(M m, int rows, int first, int width) {
  using T = typename M::Value;
  const int own = thread_rank() - first;
  const bool active = own >= 0 && thread_rank() < rows;
  T block[step_width][step_width];
  T row[step_width];
  if (active) {
#pragma unroll
    for (int j = 0; j < step_width; ++j) {
      row[j] = j < width && j <= own ? m(first + own, first + j) : T{0};
#pragma unroll
      for (int i = j; i < step_width; ++i) block[i][j] = i < width ? m(first + i, first + j) : T(i == j);
    }
  }
  __syncthreads();
  if (!active) return false;

  T pivot = 1;
  T pivot_scale = 1;
#pragma unroll
  for (int j = 0; j < step_width; ++j) {
    const T scale = inverse_root(block[j][j]);
    if (j == own) pivot = block[j][j], pivot_scale = scale;
    row[j] *= scale;
    if (j < width && j < own) m(first + own, first + j) = row[j];
#pragma unroll
    for (int i = j + 1; i < step_width; ++i) {
      block[i][j] *= scale;
      row[i] = multiply_add(-row[j], block[i][j], row[i]);
#pragma unroll
      for (int k = j + 1; k <= i; ++k) block[i][k] = multiply_add(-block[i][j], block[k][j], block[i][k]);
    }
  }
  if (own >= width) return false;
  const T root = pivot * pivot_scale;
  m(first + own, first + own) = multiply_add(multiply_add(-root, root, pivot), pivot_scale / 2, root);
  return !is_good_pivot(pivot);
}

/// Turns the first `pivots` columns of a matrix into its factor's. The block has a thread for each row, and
/// each learns whether its row has a bad pivot.
template <SharedMatrix M>
__device__ __forceinline__ bool eliminate(M m, int rows, int pivots) {
  bool bad = false;
#pragma unroll 1
  for (int first = 0; first < pivots; first += step_width) {
    const int width = least(step_width, pivots - first);
    if (first > 0) {
#pragma unroll 1
      for (int top = first + 16 * warp_rank(); top < rows; top += static_cast<int>(blockDim.x) / 2)
        subtract_piece<true>(m, m, {top, rows, first, first + width}, first);
      __syncthreads();
    }
    bad = eliminate_step(m, rows, first, width) || bad;
    __syncthreads();
  }
  return bad;
}

/// tile = tile·factor⁻ᵀ, where `inverses` are those of the factor's diagonal. Each of four warps takes 16
/// rows.
template <Real T>
__device__ __forceinline__ void divide_tile(Square<T> tile, int rows, Packed<T> factor, const T* inverses) {
  const int top = 16 * warp_rank();
  if (top >= rows) return;
#pragma unroll 1
  for (int first = 0; first < factor.rows; first += step_width) {
    const int width = least(step_width, factor.rows - first);
    if (first > 0) subtract_piece<false>(tile, factor, {top, rows, first, first + width}, first);
    __syncwarp();
    if (lane_rank() < 16) {
      T row[step_width];
#pragma unroll
      for (int j = 0; j < step_width; ++j) row[j] = tile(top + lane_rank(), first + j);
#pragma unroll
      for (int j = 0; j < step_width; ++j) {
        row[j] *= inverses[first + j];
#pragma unroll
        for (int i = j + 1; i < step_width; ++i)
          row[i] = multiply_add(-row[j], i < width ? factor(first + i, first + j) : T{0}, row[i]);
      }
#pragma unroll
      for (int j = 0; j < step_width; ++j) tile(top + lane_rank(), first + j) = row[j];
    }
    __syncwarp();
  }
}

/// The injector's hook, for a window of a front whose corner is element (0, 0) of `m`. It ends with a
/// barrier.
template <SharedMatrix M>
__device__ __noinline__ void strike_shared(FrontStrikes strikes, Hook hook, Index front, FrontWindow window,
                                           M m, Index top, Index left) {
  for (int k = 0; k < strikes.count; ++k) {
    if (strikes.list[k].front != front) continue;
    __syncthreads();
    FrontStrikes{strikes.list + k, 1}.hit(hook, front, window, thread_rank(), static_cast<int>(blockDim.x),
                                          [&](Index i, Index j) -> auto& { return m(i - top, j - left); });
  }
  __syncthreads();
}

}  // namespace checkmat::detail
