// Adds up the partial sums that a front's tiles have left. A block takes one column of the panel's tiles and
// a share of the update's, and the last block of a front gives the verdict. The order of all sums is fixed.

#include "chain.cuh"
#include "cholesky/signals.cuh"
#include "device_call.hpp"

namespace checkmat::detail {
namespace {

constexpr int verdict_threads = 256;
constexpr int groups = verdict_threads / front_tile;
constexpr int batch = 8;

struct Balance {
  double update_sum = 0;
  double gap = 0;

  __device__ __forceinline__ void merge(const Balance& other) {
    update_sum += other.update_sum;
    gap += other.gap;
  }
};

/// The first warp gets the total.
__device__ __forceinline__ Balance merge_block(Balance books) {
  constexpr int warps = verdict_threads / warp_size;
  __shared__ double parts[2][warps];
  warp_sum_pair(books.update_sum, books.gap);
  if (lane_rank() == 0) {
    parts[0][warp_rank()] = books.update_sum;
    parts[1][warp_rank()] = books.gap;
  }
  __syncthreads();
  return merge_lanes(Balance{parts[0][lane_rank() % warps], parts[1][lane_rank() % warps]}, warps);
}

template <Real T>
__global__ void __launch_bounds__(verdict_threads)
    judge_fronts(const __grid_constant__ FrontLaunch<T> launch) {
  __shared__ double columns[groups][front_tile];
  const Task task = launch.tasks[blockIdx.x];
  const Front front = launch.data.tables.fronts[task.front];
  double* const sums = launch.sums + launch.notes[task.front].sums;
  follow_previous_kernel();
  const bool idle = is_idle(launch, task.front);
  const Index t = task.col;
  const int k = thread_rank() % front_tile;

  // The next stage waits for this kernel, so the first loads of all four sums go out together, even if it is
  // idle.
  const Size first = Size{t} * verdict_threads + thread_rank();
  const Size step = Size{front.pivot_tiles()} * verdict_threads;
  const Size update_tiles = front.tile_number(front.row_tiles(), front.row_tiles()) - front.panel_tiles();
  const double* const update_sums = sums + front.panel_tiles() * front_tile;
  const FrontRecord* const children = launch.data.records + front.first_child;
  const bool owner = thread_rank() < front.tile_height(t);
  const double prediction = owner ? launch.data.predictions[front.first + front.tile_start(t) + k] : 0;
  double inherited = first < front.children ? children[first].update_sum : 0;
  double update_sum = first < update_tiles ? update_sums[first] : 0;

  double column = 0;
#pragma unroll 1
  for (Index s = t + thread_rank() / front_tile; s < front.row_tiles(); s += batch * groups) {
    double parts[batch];
#pragma unroll
    for (int b = 0; b < batch; ++b)
      parts[b] = s + b * groups < front.row_tiles()
                     ? sums[front.tile_number(s + b * groups, t) * front_tile + k]
                     : 0;
    for (const double part : parts) column += part;
  }
  columns[thread_rank() / front_tile][k] = column;
  for (Size e = first + step; e < update_tiles; e += step) update_sum += update_sums[e];
  for (Size c = first + step; c < front.children; c += step) inherited += children[c].update_sum;
  if (idle) return;
  Balance books{update_sum, -inherited};
  __syncthreads();
  if (owner) {
    column = (columns[0][k] + columns[1][k]) + (columns[2][k] + columns[3][k]);
    books.gap += multiply_add(column, column, -prediction);
  }
  books = merge_block(books);
  if (warp_rank() > 0) return;

  if (front.pivot_tiles() > 1) {
    // The books go where the diagonal tile's sums were.
    const auto place = [&](Index u) { return sums + front.tile_number(u, u) * front_tile; };
    bool last = false;
    if (lane_rank() == 0) {
      place(t)[0] = books.update_sum;
      place(t)[1] = books.gap;
      __threadfence();
      last = atomicAdd(launch.judged + task.front, 1U) + 1 == static_cast<unsigned>(front.pivot_tiles());
      __threadfence();
    }
    if (lanes_where(last) == 0) return;
    books = {};
    for (Index u = lane_rank(); u < front.pivot_tiles(); u += warp_size)
      books.merge({__ldcg(place(u)), __ldcg(place(u) + 1)});
    warp_sum_pair(books.update_sum, books.gap);
  }
  if (lane_rank() == 0)
    rule_on_front(launch, task.front, front, books.update_sum, books.gap + books.update_sum);
}

}  // namespace

template <Real T>
void launch_verdicts(const FrontLaunch<T>& launch, Size count, Chain chain) {
  launch_chained(judge_fronts<T>, static_cast<unsigned>(count), verdict_threads, chain, launch);
}

template void launch_verdicts(const FrontLaunch<float>&, Size, Chain);
template void launch_verdicts(const FrontLaunch<double>&, Size, Chain);

}  // namespace checkmat::detail
