#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "gemm/stage.cuh"
#include "gemm/thresholds.hpp"
#include "gemm/warp_sums.cuh"

namespace checkmat::detail {

/// The block's dynamic shared memory: first the stages of a tile, and then its Dots.
__device__ __forceinline__ std::byte* tile_memory() {
  extern __shared__ uint4 memory[];
  return reinterpret_cast<std::byte*>(memory);
}

/// `Count` stages, each with `Bytes` of every line.
template <int Bytes, int Count>
struct Ring {
  static constexpr int depth_bytes = Bytes;
  static constexpr int stages = Count;
  static constexpr int line_bytes = Bytes + 32;  ///< padded against bank conflicts
  static constexpr int stage_bytes = (tile_rows + tile_cols) * line_bytes;
  static constexpr int bytes = Count * stage_bytes;
};

using LargeRing = Ring<256, 3>;
using SmallRing = Ring<128, 2>;

/// A Dot with its bounds in 16 bits each.
template <Real S>
struct alignas(2 * sizeof(S)) PackedDot {
  S sum = 0;
  std::uint32_t bounds = 0;

  __device__ __forceinline__ operator Dot<S>() const {
    return {sum, unpack_bound<S>(bounds >> 16), unpack_bound<S>(bounds & 0xFFFFU)};
  }
};

/// Those of a tile.
template <Real S>
struct TileDots {
  S sum[tile_cols][tile_rows + 4];
  std::uint32_t bounds[tile_cols][tile_rows + 4];

  [[nodiscard]] __device__ __forceinline__ static TileDots& get() {
    return *reinterpret_cast<TileDots*>(tile_memory());
  }

  [[nodiscard]] __device__ __forceinline__ PackedDot<S> at(int row, int col) const {
    return {sum[col][row], bounds[col][row]};
  }
};

/// Where a warp's 32 × 32 elements lie in the tile. The warps of the first 64 rows, and those of the first 32
/// columns, are on four different schedulers.
struct WarpCorner {
  int row = static_cast<int>((threadIdx.x / warp_size + threadIdx.x / 128 * 2) % 4 * 32);
  int col = static_cast<int>(threadIdx.x / 128 * 32);
};

/// A and Bᵀ, from the corner of a tile on.
struct TileOperands {
  Strided a;
  Strided b;
  int rows;
  int cols;
};

/// Adds a warp's share of the first `terms` terms of a stage.
template <bool Magnitudes, Precision P, int Bytes, Element T>
__device__ __forceinline__ void multiply(const Stage<T, tile_rows, Bytes>& a, const T* stage_a,
                                         const Stage<T, tile_cols, Bytes>& b, const T* stage_b,
                                         WarpCorner corner, int terms, WarpSums<P>& sums) {
  using A = Stage<T, tile_rows, Bytes>;
  constexpr int half = A::depth / 2;
  constexpr int steps = Real<T> ? 1 : half / A::step_terms;  // whose fragments are loaded together
#pragma unroll 1
  for (int first = 0; first < terms; first += half) {
#pragma unroll
    for (int term = first; term < first + half; term += steps * A::step_terms) {
      typename A::Operand x[steps][2];
      typename A::Operand y[steps][2];
      a.load(x, stage_a, corner.row, term);
      b.load(y, stage_b, corner.col, term);
#pragma unroll
      for (int s = 0; s < steps; ++s) sums.template add<Magnitudes>(x[s], y[s]);
    }
  }
}

/// One pass over the first `terms` terms of a tile.
template <class R, bool Magnitudes, Precision P>
  requires std::same_as<R, LargeRing> || std::same_as<R, SmallRing>
__device__ __forceinline__ void sweep(const TileOperands& tile, int terms, WarpSums<P>& sums) {
  using T = InputOf<P>;
  constexpr int depth = R::depth_bytes / sizeof(T);

  constexpr int ahead = R::stages - 1;
  Stage<T, tile_rows, R::depth_bytes> a{tile.a, tile.rows};
  Stage<T, tile_cols, R::depth_bytes> b{tile.b, tile.cols};
  const auto stage = [](int slot, int line) {
    return reinterpret_cast<T*>(tile_memory() + slot * R::stage_bytes + line * R::line_bytes);
  };
  const WarpCorner corner;
  const bool active = corner.row < tile.rows && corner.col < tile.cols;

  int slot = 1;
#pragma unroll 1
  for (int done = -ahead * depth; done < terms; done += depth) {
    asm volatile("cp.async.wait_group %0;" ::"n"(ahead - 1) : "memory");
    __syncthreads();
    const int left = terms - done - ahead * depth;
    T* const next_a = stage(slot == 0 ? ahead : slot - 1, 0);
    T* const next_b = stage(slot == 0 ? ahead : slot - 1, tile_rows);
    const auto fetch_whole = [&] {
      a.fetch_whole(next_a);
      b.fetch_whole(next_b);
    };
    const bool whole = a.whole() && b.whole() && left >= depth;
    // Starting its copies holds a warp up. So one of each scheduler's two warps multiplies first.
    const bool late = whole && ahead > 1 && done >= 0 && corner.col > 0;
    if (whole && !late) {
      fetch_whole();
    } else if (!whole && left > 0) {
      a.fetch(next_a, left);
      b.fetch(next_b, left);
    }
    if (done >= 0 && active) {
      multiply<Magnitudes>(a, stage(slot, 0), b, stage(slot, tile_rows), corner, least(terms - done, depth),
                           sums);
      if (late) fetch_whole();
      if constexpr (!Magnitudes) sums.end_chunk();
    }
    asm volatile("cp.async.commit_group;");
    a.advance();
    b.advance();
    slot = slot == ahead ? 0 : slot + 1;
  }
}

/// Computes a tile into TileDots. It is a function of its own because its loop needs nearly every register.
template <class R, Precision P>
  requires std::same_as<R, LargeRing> || std::same_as<R, SmallRing>
__device__ __noinline__ void compute_tile(TileOperands tile, int terms, bool thorough) {
  WarpSums<P> sums;
  if constexpr (WarpSums<P>::two_passes) {
    constexpr int chunk = R::depth_bytes / sizeof(InputOf<P>);
    sweep<R, true>(tile, thorough ? terms : least(terms, ((terms - 1) / 32 / chunk + 1) * chunk), sums);
    sums.end_magnitudes();
  }
  sweep<R, false>(tile, terms, sums);

  __syncthreads();
  const WarpCorner corner;
  if (corner.row < tile.rows && corner.col < tile.cols) {
    auto& dots = TileDots<Scalar<InputOf<P>>>::get();
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
#pragma unroll
    for (int e = 0; e < 32; ++e) {
      const int row = corner.row + lane / 4 + sums.row(e);
      const int col = corner.col + lane % 4 * 2 + sums.col(e);
      dots.sum[col][row] = sums.sum(e);
      dots.bounds[col][row] = sums.bounds(e);
    }
  }
  __syncthreads();
}

/// The TileWorker of a GPU block. Before compute capability 8.0 it computes nothing, and Settle goes by
/// elements.
template <Precision P>
struct BlockTiles {
  using Input = InputOf<P>;
  static constexpr bool samples = WarpSums<P>::two_passes;
  static constexpr int threads = tile_threads;

  bool large = false;  ///< the shared memory holds a LargeRing

  [[nodiscard]] __device__ __forceinline__ static Size rank() { return blockIdx.x; }
  [[nodiscard]] __device__ __forceinline__ static Size count() { return gridDim.x; }
  [[nodiscard]] __device__ __forceinline__ static int thread() { return static_cast<int>(threadIdx.x); }

  __device__ __forceinline__ void compute([[maybe_unused]] const Problem& tile,
                                          [[maybe_unused]] bool thorough) const {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
    const TileOperands operands{tile.a, tile.b.transposed(), static_cast<int>(tile.m),
                                static_cast<int>(tile.n)};
#if __CUDA_ARCH__ >= 900
    if (large) return compute_tile<LargeRing, P>(operands, static_cast<int>(tile.k), thorough);
#endif
    compute_tile<SmallRing, P>(operands, static_cast<int>(tile.k), thorough);
#endif
  }

  [[nodiscard]] __device__ __forceinline__ static PackedDot<Scalar<Input>> dot(int row, int col) {
    return TileDots<Scalar<Input>>::get().at(row, col);
  }
};

}  // namespace checkmat::detail
