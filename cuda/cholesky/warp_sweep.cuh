#pragma once

// One warp sweeps a small front. Lane k has rows k, k + 32 and so on, and so pivot k.

#include "cholesky/sweep_parts.cuh"

namespace checkmat::detail {

template <Real T, int W>
class WarpFront : SweptFront<T, W> {
 public:
  using SweptFront<T, W>::SweptFront;

  __device__ __forceinline__ void forward() {
    const T inverse = begin();
    if (lane_rank() == 0) this->await_children();
    __syncwarp();
    each_row([&](int q, Index i) { rows_[q] = this->gather(i); });
    Digest digest = 0;
#pragma unroll 1
    for (Index first = 0; first < front.pivots; first += batch) {
      load(first);
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const Index j = first + k;
        const Row<T, W> solved = rows_[0].map([&](T v) { return __shfl_sync(whole_warp, v * inverse, j); });
        if (j >= front.pivots) break;
        each_row([&](int q, Index i) {
          if (i > j) rows_[q].add(-columns_[k][q], solved);
          digest += panel_digest(front, i, j, columns_[k][q]);
        });
        if (lane_rank() == j) rows_[0] = solved;
      }
    }
    each_row([&](int q, Index i) { this->scatter(i, rows_[q]); });
    __syncwarp();
    if (lane_rank() == 0 && front.parent >= 0)
      add_count(launch.arrived + front.parent, front.row_tiles() - front.pivot_tiles());
    if (launch.data.seen != nullptr) add_from_warp(launch.data.seen + f, digest);
  }

  __device__ __forceinline__ void backward() {
    const T inverse = begin();
    Index sources[depth];
    each_row([&](int q, Index i) { sources[q] = launch.data.tables.row(front, i); });
    if (lane_rank() == 0) this->await_parent();
    __syncwarp();
    each_row([&](int q, Index) { rows_[q] = Row<T, W>::read(launch.data.x, sources[q]); });
#pragma unroll 1
    for (Index first = (front.pivots - 1) / batch * batch; first >= 0; first -= batch) {
      load(first);
#pragma unroll
      for (int k = batch - 1; k >= 0; --k) {
        const Index j = first + k;
        if (j >= front.pivots) continue;
        Row<T, W> sum;
#pragma unroll
        for (int q = 0; q < depth; ++q)
          sum.add(q == 0 && lane_rank() == j ? T{1} : -columns_[k][q], rows_[q]);
        sum = sum.map([&](T v) { return warp_sum(v) * inverse; });
        if (lane_rank() == j) rows_[0] = sum;
      }
    }
    if (lane_rank() < front.pivots) rows_[0].write(launch.data.x, front.first + lane_rank());
    __syncwarp();
    if (lane_rank() == 0 && front.children > 0) add_count(launch.solved + f, 1);
  }

 private:
  using SweptFront<T, W>::launch;
  using SweptFront<T, W>::f;
  using SweptFront<T, W>::front;

  static constexpr int depth = warp_front_rows / warp_size;
  static constexpr int batch = 4;

  __device__ __forceinline__ void each_row(std::invocable<int, Index> auto&& body) const {
#pragma unroll
    for (int q = 0; q < depth; ++q) {
      if (const Index i = q * warp_size + lane_rank(); i < front.rows()) body(q, i);
    }
  }

  /// Sends for the panel, which arrives during the wait, and returns the inverse of this lane's pivot.
  [[nodiscard]] __device__ __forceinline__ T begin() const {
    constexpr int line = 128 / sizeof(T);
    for (int e = lane_rank() * line; e < front.panel_size(); e += warp_size * line)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(this->panel(0, 0) + e));
    return lane_rank() < front.pivots ? 1 / *this->panel(lane_rank(), lane_rank()) : T{0};
  }

  /// What is not in the panel's lower triangle becomes zero.
  __device__ __forceinline__ void load(Index first) {
#pragma unroll
    for (int q = 0; q < depth; ++q) {
      const Index i = q * warp_size + lane_rank();
      const T* const row = this->panel(i, first);
      const Index end = i < front.rows() ? least(i + 1, front.pivots) - first : 0;
#pragma unroll
      for (int k = 0; k < batch; ++k) columns_[k][q] = k < end ? row[k * front.leading()] : T{0};
    }
  }

  Row<T, W> rows_[depth];
  T columns_[batch][depth];
};

}  // namespace checkmat::detail
