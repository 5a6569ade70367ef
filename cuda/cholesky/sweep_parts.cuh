#pragma once

// What the sweeps of small and of large fronts have in common.

#include <cstdint>

#include "cholesky/signals.cuh"

namespace checkmat::detail {

/// One row of W right-hand sides.
template <Real T, int W>
struct Row {
  T of[W]{};

  /// Another block may just have written it.
  __device__ __forceinline__ static Row read(const T* rows, Size i) {
    Row row;
#pragma unroll
    for (int c = 0; c < W; ++c) row.of[c] = __ldcg(rows + i * W + c);
    return row;
  }

  __device__ __forceinline__ void write(T* rows, Size i) const {
#pragma unroll
    for (int c = 0; c < W; ++c) rows[i * W + c] = of[c];
  }

  __device__ __forceinline__ void add(T factor, const Row& other) {
#pragma unroll
    for (int c = 0; c < W; ++c) of[c] = multiply_add(factor, other.of[c], of[c]);
  }

  [[nodiscard]] __device__ __forceinline__ Row map(std::invocable<T> auto&& f) const {
    Row row;
#pragma unroll
    for (int c = 0; c < W; ++c) row.of[c] = f(of[c]);
    return row;
  }
};

/// A front in a sweep.
template <Real T, int W>
struct SweptFront {
  const SweepLaunch<T>& launch;
  Index f;
  Front front;

  __device__ __forceinline__ SweptFront(const SweepLaunch<T>& sweep, Index number)
      : launch{sweep}, f{number}, front{sweep.data.tables.fronts[number]} {}

  [[nodiscard]] __device__ __forceinline__ const T* panel(Index i, Index j) const {
    return launch.data.store + front.panel + j * front.leading() + front.stored_row(i);
  }

  __device__ __forceinline__ void await_children() const {
    if (front.children > 0) await_count(launch.arrived + f, launch.notes[f].awaited);
  }

  /// Then all ancestors are solved too.
  __device__ __forceinline__ void await_parent() const {
    if (front.parent >= 0)
      await_count(launch.solved + front.parent, launch.data.tables.fronts[front.parent].pivot_tiles());
  }

  /// Row i of the forward sweep's right-hand side, with what the children have passed on.
  [[nodiscard]] __device__ __forceinline__ Row<T, W> gather(Index i) const {
    Row<T, W> row;
    if (i < front.pivots) row = Row<T, W>::read(launch.data.x, front.first + i);
    const Index tile = front.tile_of(i);
    const Cut* cut = launch.data.tables.cuts + front.cuts + tile;
#pragma unroll 2
    for (Index c = 0; c < front.children; ++c, cut += front.row_tiles()) {
      const Size list = launch.data.tables.fronts[front.first_child + c].list;
      if (const Index from = cut->row(i - front.tile_start(tile)); from >= 0)
        row.add(1, Row<T, W>::read(launch.data.passed, list + from));
    }
    return row;
  }

  /// Row i of the forward sweep's result.
  __device__ __forceinline__ void scatter(Index i, const Row<T, W>& row) const {
    if (i < front.pivots) row.write(launch.data.x, front.first + i);
    if (i >= front.pivots) row.write(launch.data.passed, front.list + i - front.pivots);
  }
};

}  // namespace checkmat::detail
