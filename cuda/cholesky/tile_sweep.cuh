#pragma once

// One block sweeps a row of a panel's tiles forward, or a column of them backward. A warp has eight columns
// of a tile, and lane k rows k and k + 32. A tile is loaded before the wait for the unknowns that it
// multiplies.

#include "cholesky/eliminate.cuh"
#include "cholesky/sweep_parts.cuh"

namespace checkmat::detail {

template <Real T, int W>
struct SweepMemory {
  T diagonal[Packed<T>::size(front_tile)];
  T sums[sweep_warps][front_tile * W];
  std::uint32_t solved;
};

template <Real T, int W>
class TileSweep : SweptFront<T, W> {
 public:
  __device__ __forceinline__ TileSweep(const SweepLaunch<T>& sweep, Index number, SweepMemory<T, W>& memory)
      : SweptFront<T, W>{sweep, number}, memory_{memory} {}

  __device__ __forceinline__ void forward(Index s) {
    const bool pivots = s < front.pivot_tiles();
    const Index height = front.tile_height(s);
    if (pivots) {
      load_diagonal(s);
      digest_tile(s, s);
    }
    Row<T, W> sums[2];
    const Index end = least(s, front.pivot_tiles());
    if (end > 0) load(s, 0);
    if (warp_rank() == 0) {
      if (lane_rank() == 0) this->await_children();
      __syncwarp();
      each_row(height, [&](int q, int k) { sums[q] = this->gather(front.tile_start(s) + k); });
    }
#pragma unroll 1
    for (Index t = 0; t < end; ++t) {
      if (t > 0) load(s, t);
      await_tiles(t + 1);
      const Index j = t * front_tile + first_column();
      const Row<T, W> own = lane_rank() < columns && j + lane_rank() < front.pivots
                                ? Row<T, W>::read(launch.data.x, front.first + j + lane_rank())
                                : Row<T, W>{};
      digest_tile(s, t);
#pragma unroll
      for (int c = 0; c < columns; ++c) {
        const Row<T, W> solved = own.map([&](T v) { return __shfl_sync(whole_warp, v, c); });
        sums[0].add(-tile_[0][c], solved);
        sums[1].add(-tile_[1][c], solved);
      }
    }
    each_row(front_tile, [&](int q, int k) { sums[q].write(memory_.sums[warp_rank()], k); });
    __syncthreads();
    if (warp_rank() < W) {
      T own[2]{};
      each_row(height, [&](int q, int k) {
#pragma unroll
        for (const T* sum : memory_.sums) own[q] += sum[k * W + warp_rank()];
      });
      if (pivots) substitute<true>(own, height);
      T* const to = pivots ? launch.data.x + Size{front.first + front.tile_start(s)} * W
                           : launch.data.passed + (front.list + front.tile_start(s) - front.pivots) * W;
      each_row(height, [&](int q, int k) { to[k * W + warp_rank()] = own[q]; });
    }
    publish(pivots ? launch.solved + f : launch.arrived + front.parent);
    if (launch.data.seen != nullptr) add_from_warp(launch.data.seen + f, digest_);
  }

  __device__ __forceinline__ void backward(Index t) {
    const Index width = front.tile_height(t);
    load_diagonal(t);
    Row<T, W> sums[columns];
#pragma unroll 1
    for (Index s = front.row_tiles() - 1; s > t; --s) {
      Index sources[2]{-1, -1};
      each_row(front.tile_height(s),
               [&](int q, int k) { sources[q] = launch.data.tables.row(front, front.tile_start(s) + k); });
      load(s, t);
      if (s == front.row_tiles() - 1) {
        if (thread_rank() == 0) this->await_parent();
        __syncthreads();
      }
      await_tiles(front.pivot_tiles() - s);
#pragma unroll
      for (int q = 0; q < 2; ++q) {
        const Row<T, W> solved = sources[q] >= 0 ? Row<T, W>::read(launch.data.x, sources[q]) : Row<T, W>{};
#pragma unroll
        for (int c = 0; c < columns; ++c) sums[c].add(-tile_[q][c], solved);
      }
    }
    T* const x = launch.data.x + Size{front.first + front.tile_start(t)} * W;
    T own[2]{};
    if (warp_rank() < W) each_row(width, [&](int q, int k) { own[q] = x[k * W + warp_rank()]; });
#pragma unroll
    for (int c = 0; c < columns; ++c) {
      const Row<T, W> total = sums[c].map([](T v) { return warp_sum(v); });
      if (lane_rank() == 0) total.write(memory_.sums[0], first_column() + c);
    }
    __syncthreads();
    if (warp_rank() < W) {
      each_row(width, [&](int q, int k) { own[q] += memory_.sums[0][k * W + warp_rank()]; });
      substitute<false>(own, width);
      each_row(width, [&](int q, int k) { x[k * W + warp_rank()] = own[q]; });
    }
    publish(launch.solved + f);
  }

 private:
  using SweptFront<T, W>::launch;
  using SweptFront<T, W>::f;
  using SweptFront<T, W>::front;

  static constexpr int columns = front_tile / sweep_warps;

  __device__ __forceinline__ static int first_column() { return warp_rank() * columns; }

  __device__ __forceinline__ static void each_row(int rows, std::invocable<int, int> auto&& body) {
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      if (const int k = q * warp_size + lane_rank(); k < rows) body(q, k);
    }
  }

  /// What is not in the panel's lower triangle becomes zero.
  __device__ __forceinline__ void load(Index s, Index t) {
    const T* const corner = this->panel(front.tile_start(s), t * front_tile + first_column());
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      const int k = q * warp_size + lane_rank();
      const int end =
          k >= front.tile_height(s) ? 0 : (s == t ? k + 1 : front.tile_height(t)) - first_column();
#pragma unroll
      for (int c = 0; c < columns; ++c)
        tile_[q][c] = c < end ? __ldcs(corner + c * front.leading() + k) : T{0};
    }
  }

  __device__ __forceinline__ void digest_tile(Index s, Index t) {
#pragma unroll
    for (int e = 0; e < 2 * columns; ++e) {
      digest_ += panel_digest(front, front.tile_start(s) + e % 2 * warp_size + lane_rank(),
                              t * front_tile + first_column() + e / 2, tile_[e % 2][e / 2]);
    }
  }

  /// With the inverses of its pivots in their place.
  __device__ __forceinline__ void load_diagonal(Index t) {
    load(t, t);
    const Packed<T> diagonal{memory_.diagonal, front_tile};
    each_row(front_tile, [&](int q, int k) {
      const int own = k - first_column();
#pragma unroll
      for (int c = 0; c < columns; ++c) {
        if (c <= own) diagonal(k, first_column() + c) = tile_[q][c];
      }
      if (own >= 0 && own < columns && k < front.tile_height(t)) diagonal(k, k) = 1 / diagonal(k, k);
    });
  }

  /// One warp solves one right-hand side with the diagonal tile, or with its transpose.
  template <bool Forward>
  __device__ __forceinline__ void substitute(T (&own)[2], int size) const {
    const Packed<T> diagonal{memory_.diagonal, front_tile};
    const auto element = [&](int k, int j) {
      if constexpr (Forward) return k > j ? diagonal(k, j) : T{0};
      return k < j ? diagonal(j, k) : T{0};
    };
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int q = Forward ? half : 1 - half;
      const int k = q * warp_size + lane_rank();
      const T inverse = diagonal(k, k);
      const int count = least(size - q * warp_size, warp_size);
#pragma unroll 4
      for (int step = 0; step < count; ++step) {
        const int lane = Forward ? step : count - 1 - step;
        const int j = q * warp_size + lane;
        const T solved = __shfl_sync(whole_warp, own[q] * inverse, lane);
        own[q] = multiply_add(-element(k, j), solved, own[q]);
        if (half == 0) own[1 - q] = multiply_add(-element(k ^ warp_size, j), solved, own[1 - q]);
      }
      own[q] *= inverse;
    }
  }

  /// Waits until so many of the front's pivot tiles are solved.
  __device__ __forceinline__ void await_tiles(Index count) {
    if (solved_ >= count) return;
    __syncthreads();
    if (thread_rank() == 0) memory_.solved = await_count(launch.solved + f, count);
    __syncthreads();
    solved_ = static_cast<Index>(memory_.solved);
  }

  __device__ __forceinline__ static void publish(std::uint32_t* counter) {
    __syncthreads();
    if (thread_rank() == 0) add_count(counter, 1);
  }

  SweepMemory<T, W>& memory_;
  T tile_[2][columns];
  Digest digest_ = 0;
  Index solved_ = 0;
};

}  // namespace checkmat::detail
