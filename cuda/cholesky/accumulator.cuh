#pragma once

// A tile of a front in the registers of four warps, and the product that updates it.

#include <concepts>
#include <cstdint>

#include "cholesky/eliminate.cuh"

namespace checkmat::detail {

inline constexpr int tile_block_threads = 4 * warp_size;

/// Two elements of a column.
template <Real T>
struct alignas(2 * sizeof(T)) Pair {
  T upper;
  T lower;
};

/// Each warp has a quarter of the tile. A thread has four rows, in two pairs, of eight columns.
template <Real T>
class Accumulator {
 public:
  static constexpr int depth = 16;
  static constexpr int stages = 3;
  static constexpr int stage_size = 2 * depth * Square<T>::pitch;
  static constexpr int shared_size = stages * stage_size;

  /// Zeros. An initialiser would become a loop, and one index that is not a constant puts all in local
  /// memory.
  __device__ __forceinline__ Accumulator() {
    each_pair([&](int r, int c) { at(r, c) = at(r + 1, c) = 0; });
  }

  __device__ __forceinline__ static int top() { return warp_rank() % 2 * 32; }
  __device__ __forceinline__ static int left() { return warp_rank() / 2 * 32; }
  __device__ __forceinline__ static int row(int r) {
    return top() + r / 2 * 16 + lane_rank() / 4 * 2 + r % 2;
  }
  __device__ __forceinline__ static int col(int c) {
    return left() + c / 2 * 8 + lane_rank() % 4 * 2 + c % 2;
  }

  __device__ __forceinline__ T& at(int r, int c) { return sums_[r / 2][c / 2][r % 2 * 2 + c % 2]; }

  /// Calls body(r, c) for the upper element of each pair.
  __device__ __forceinline__ static void each_pair(std::invocable<int, int> auto&& body) {
#pragma unroll
    for (int c = 0; c < 8; ++c) {
#pragma unroll
      for (int r = 0; r < 4; r += 2) body(r, c);
    }
  }

  __device__ __forceinline__ void put(int r, int c, T* place) {
    *reinterpret_cast<Pair<T>*>(place) = {at(r, c), at(r + 1, c)};
  }

  __device__ __forceinline__ void get(int r, int c, const T* place) {
    const Pair<T> pair = *reinterpret_cast<const Pair<T>*>(place);
    at(r, c) = pair.upper;
    at(r + 1, c) = pair.lower;
  }

  __device__ __forceinline__ void put(Square<T> tile) {
    each_pair([&](int r, int c) { put(r, c, &tile(row(r), col(c))); });
  }

  __device__ __forceinline__ void get(Square<T> tile) {
    each_pair([&](int r, int c) { get(r, c, &tile(row(r), col(c))); });
  }

  __device__ __forceinline__ void add(Accumulator other) {
    each_pair([&](int r, int c) {
      at(r, c) += other.at(r, c);
      at(r + 1, c) += other.at(r + 1, c);
    });
  }

  /// Some rows of a panel, from one of its columns on.
  struct Operand {
    const T* corner;
    int rows;
  };

  /// Subtracts a·bᵀ, `terms` deep. Elements beyond the operands' rows get any value, as do those of a warp
  /// that is not `needed`. Shared memory must be free, and is so again after the next barrier.
  __device__ __forceinline__ void subtract(Operand a, Operand b, Size leading, int terms, bool needed,
                                           T* shared) {
    constexpr int piece = 16 / sizeof(T);
    constexpr int lanes = front_tile / piece;
    constexpr int step = tile_block_threads / lanes;
    const int line = thread_rank() % lanes * piece;
    const int term = thread_rank() / lanes;
    const T* from_a = a.corner + (line < a.rows ? line : 0) + term * leading;
    const T* from_b = b.corner + (line < b.rows ? line : 0) + term * leading;
    T* const to = shared + term * Square<T>::pitch + line;
    int unfetched = terms - term;
    const auto fetch = [&](int stage) {
      if (unfetched + term > 0) {
#pragma unroll
        for (int k = 0; k < depth; k += step, from_a += step * leading, from_b += step * leading) {
          copy_piece(to + stage * stage_size + k * Square<T>::pitch, from_a, k < unfetched);
          copy_piece(to + stage * stage_size + (depth + k) * Square<T>::pitch, from_b, k < unfetched);
        }
      }
      unfetched -= depth;
      commit_copies();
    };

#pragma unroll
    for (int stage = 0; stage < stages - 1; ++stage) fetch(stage);
    int stage = 0;
#pragma unroll 1
    for (int rest = terms; rest > 0; rest -= depth) {
      await_copies();
      __syncthreads();
      if (needed) multiply(shared + stage * stage_size);
      fetch(stage > 0 ? stage - 1 : stages - 1);
      if (needed && rest > step_width) multiply(shared + stage * stage_size + step_width * Square<T>::pitch);
      stage = stage < stages - 1 ? stage + 1 : 0;
    }
  }

 private:
  /// 16 bytes, or zeros. Other blocks have written them, so they come from the second-level cache.
  __device__ __forceinline__ static void copy_piece(T* to, const T* from, bool exists) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(
                     static_cast<std::uint32_t>(__cvta_generic_to_shared(to))),
                 "l"(from), "r"(exists ? 16 : 0));
#else
    *reinterpret_cast<int4*>(to) = exists ? __ldcg(reinterpret_cast<const int4*>(from)) : int4{};
#endif
  }

  __device__ __forceinline__ static void commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;");
#endif
  }

  __device__ __forceinline__ static void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(stages - 2) : "memory");
#endif
  }

  /// Eight terms.
  __device__ __forceinline__ void multiply(T* stage) {
    const Square<T> a{stage};
    const Square<T> b{stage + depth * Square<T>::pitch};
    const auto pair = [](const T& upper) { return *reinterpret_cast<const Pair<T>*>(&upper); };
    if constexpr (on_tensor_cores<T>) {
      const int t = lane_rank() % 4;
      Fragment<T> x[2];
#pragma unroll
      for (int r = 0; r < 2; ++r) {
        const Pair<T> early = pair(a(row(2 * r), t));
        const Pair<T> late = pair(a(row(2 * r), t + 4));
        x[r] = {{-early.upper, -early.lower, -late.upper, -late.lower}};
      }
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const int j = left() + 8 * c + lane_rank() / 4;
        const Fragment<T> y{{b(j, t), 0, b(j, t + 4), 0}};
#pragma unroll
        for (int r = 0; r < 2; ++r) mma<T>(sums_[r][c], x[r], y, 0);
      }
    } else {
#pragma unroll 2
      for (int d = 0; d < step_width; ++d) {
        each_pair([&](int r, int c) {
          const Pair<T> x = pair(a(row(r), d));
          const Pair<T> both = pair(b(col(c - c % 2), d));
          const T y = c % 2 == 0 ? both.upper : both.lower;
          at(r, c) = multiply_add(-x.upper, y, at(r, c));
          at(r + 1, c) = multiply_add(-x.lower, y, at(r + 1, c));
        });
      }
    }
  }

  T sums_[2][4][4];
};

}  // namespace checkmat::detail
