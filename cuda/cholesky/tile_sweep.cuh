#pragma once

// One block sweeps a row of a panel's tiles forward, or a column of them backward. A warp has eight columns
// of a tile, and lane k rows k and k + 32. A tile is loaded before the wait for the unknowns that it
// multiplies.

#include "cholesky/substitution.cuh"
#include "cholesky/sweep_parts.cuh"

namespace checkmat::detail {

template <Real T, int W, bool Forward>
struct SweepMemory {
  Substitution<T, Forward> diagonal;
  T sums[sweep_warps][front_tile * W];
};

template <Real T, int W, bool Forward>
class TileSweep : SweptFront<T, W> {
 public:
  __device__ __forceinline__ TileSweep(const SweepLaunch<T>& sweep, Index number,
                                       SweepMemory<T, W, Forward>& memory)
      : SweptFront<T, W>{sweep, number},
        memory_{memory},
        relay_{sweep.relay + Size{sweep.notes[number].relay} * W, front.pivots * W} {}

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
      // Lane c·W + v fetches the unknown of column c for vector v.
      const Index e = (t * front_tile + first_column()) * W + lane_rank() % (columns * W);
      Bits<T> seen = relay_.look(e);
      digest_tile(s, t);
#pragma unroll 1
      for (int polls = 0; seen == 0 && polls < most_polls; ++polls) seen = relay_.look(e);
      const T own = Relay<T>::value(seen);
      __syncwarp();
#pragma unroll
      for (int c = 0; c < columns; ++c) {
        Row<T, W> solved;
#pragma unroll
        for (int v = 0; v < W; ++v) solved.of[v] = __shfl_sync(whole_warp, own, c * W + v);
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
      if (pivots) {
        solve(s, own);
      } else {
        T* const passed = launch.data.passed + (front.list + front.tile_start(s) - front.pivots) * W;
        each_row(height, [&](int q, int k) { passed[k * W + warp_rank()] = own[q]; });
      }
    }
    if (!pivots) publish(launch.arrived + front.parent);
    if (launch.data.seen != nullptr) add_from_warp(launch.data.seen + f, digest_);
  }

  __device__ __forceinline__ void backward(Index t) {
    const Index width = front.tile_height(t);
    if (warp_rank() < W) {
      each_row(width,
               [&](int, int k) { memory_.sums[1][k * W + warp_rank()] = unknowns(t)[k * W + warp_rank()]; });
    }
    load_diagonal(t);
    T sums[W][columns]{};
#pragma unroll 1
    for (Index s = front.row_tiles() - 1; s > t; --s) {
      Row<T, W> solved[2];
      if (s >= front.pivot_tiles()) {
        load_with_ancestors(s, t, solved);
      } else {
        load_with_pivots(s, t, solved);
      }
#pragma unroll
      for (int e = 0; e < 2 * W * columns; ++e) {
        const int q = e / (W * columns);
        T& sum = sums[e / columns % W][e % columns];
        sum = multiply_add(-tile_[q][e % columns], solved[q].of[e / columns % W], sum);
      }
    }
    __syncwarp();
#pragma unroll
    for (int v = 0; v < W; ++v) {
      T total = sum_eight(sums[v]);
      total += exchange(total, 1);
      total += exchange(total, 2);
      if (lane_rank() % 4 == 0) memory_.sums[0][(first_column() + lane_rank() / 4) * W + v] = total;
    }
    __syncthreads();
    if (warp_rank() < W) {
      T own[2]{};
      each_row(width, [&](int q, int k) {
        own[q] = memory_.sums[0][k * W + warp_rank()] + memory_.sums[1][k * W + warp_rank()];
      });
      solve(t, own);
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

  __device__ __forceinline__ void load_diagonal(Index t) {
    T pivots[2]{};
    each_row(front.tile_height(t),
             [&](int q, int k) { pivots[q] = *this->panel(t * front_tile + k, t * front_tile + k); });
    load(t, t);
    memory_.diagonal.prepare(tile_, pivots, first_column());
  }

  /// These two load a tile, and then the unknowns of its rows.
  __device__ __forceinline__ void load_with_ancestors(Index s, Index t, Row<T, W> (&solved)[2]) {
    Index sources[2]{};
    each_row(front.tile_height(s),
             [&](int q, int k) { sources[q] = launch.data.tables.row(front, front.tile_start(s) + k); });
    load(s, t);
    if (s == front.row_tiles() - 1) {
      if (thread_rank() == 0) this->await_parent();
      __syncthreads();
    }
    each_row(front.tile_height(s),
             [&](int q, int) { solved[q] = Row<T, W>::read(launch.data.x, sources[q]); });
  }

  __device__ __forceinline__ void load_with_pivots(Index s, Index t, Row<T, W> (&solved)[2]) {
    load(s, t);
    // All of a lane's numbers are looked at in each round, so that one round trip follows their arrival.
    Bits<T> seen[2 * W];
    for (int polls = 0, missing = 1; missing > 0 && polls < most_polls; ++polls) {
#pragma unroll
      for (int e = 0; e < 2 * W; ++e)
        seen[e] = relay_.look((s * front_tile + e / W * warp_size + lane_rank()) * W + e % W);
      missing = 0;
#pragma unroll
      for (const Bits<T> bits : seen) missing += bits == 0 ? 1 : 0;
    }
#pragma unroll
    for (int e = 0; e < 2 * W; ++e) solved[e / W].of[e % W] = Relay<T>::value(seen[e]);
  }

  [[nodiscard]] __device__ __forceinline__ T* unknowns(Index t) const {
    return launch.data.x + Size{front.first + t * front_tile} * W;
  }

  /// Warp v finds the unknowns of pivot tile t for vector v, and hands them on.
  __device__ __forceinline__ void solve(Index t, T (&own)[2]) const {
    memory_.diagonal.solve(own, front.tile_height(t));
    each_row(front.tile_height(t), [&](int q, int k) {
      relay_.send((t * front_tile + k) * W + warp_rank(), own[q]);
      unknowns(t)[k * W + warp_rank()] = own[q];
    });
  }

  __device__ __forceinline__ static void publish(std::uint32_t* counter) {
    __syncthreads();
    if (thread_rank() == 0) add_count(counter, 1);
  }

  SweepMemory<T, W, Forward>& memory_;
  Relay<T> relay_;  ///< the front's
  T tile_[2][columns];
  Digest digest_ = 0;
};

}  // namespace checkmat::detail
