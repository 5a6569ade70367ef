#pragma once

// How the blocks of one kernel wait for each other, and how a front stops a factorisation.

#include <cstdint>

#include "cholesky/kernels.hpp"
#include "shuffle.cuh"

namespace checkmat::detail {

__device__ __forceinline__ int thread_rank() { return static_cast<int>(threadIdx.x); }
__device__ __forceinline__ int lane_rank() { return thread_rank() % warp_size; }
__device__ __forceinline__ int warp_rank() { return thread_rank() / warp_size; }

__device__ __forceinline__ std::uint32_t acquire(const std::uint32_t* counter) {
  std::uint32_t value = 0;
  asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
  return value;
}

/// Waits until a counter reaches a value, and returns what it saw. After some seconds it pretends that it
/// has, so that a damaged counter leaves a wrong result for the checks instead of a hung GPU.
__device__ __forceinline__ std::uint32_t await_count(const std::uint32_t* counter, std::uint32_t needed) {
#pragma unroll 1
  for (int polls = 0; polls < 1 << 26; ++polls) {
    if (const std::uint32_t seen = acquire(counter); seen >= needed) return seen;
  }
  return needed;
}

/// One thread calls this after a barrier, to publish what the threads have written.
__device__ __forceinline__ void add_count(std::uint32_t* counter, std::uint32_t amount) {
  asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(counter), "r"(amount) : "memory");
}

template <Real T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) value += exchange(value, distance);
  return value;
}

/// Whether a block has nothing to do.
template <Real T>
__device__ __forceinline__ bool is_idle(const FrontLaunch<T>& launch, Index front) {
  const Index stop = *launch.stop.on_device;
  return (stop != 0 && stop <= launch.stage) ||
         (launch.data.chosen != nullptr && launch.data.chosen[front] == 0);
}

template <Real T>
__device__ __forceinline__ void stop_after_stage(const FrontLaunch<T>& launch) {
  *launch.stop.on_device = launch.stage + 1;
  *launch.stop.on_host = launch.stage + 1;
}

template <Real T>
__device__ __forceinline__ void report_bad_row(const FrontLaunch<T>& launch, Index front, Index row) {
  atomicMax(&launch.data.records[front].bad, ~static_cast<std::uint32_t>(row));
  stop_after_stage(launch);
}

/// One thread closes a front's books.
template <Real T>
__device__ __forceinline__ void rule_on_front(const FrontLaunch<T>& launch, Index f, const Front& front,
                                              double update_sum, double gap) {
  const FrontRecord record{update_sum, launch.data.strikes.hit_gap(f, gap)};
  launch.data.records[f].update_sum = record.update_sum;
  launch.data.records[f].gap = record.gap;
  if (is_troubled<T>(front, record, launch.data.lenient)) stop_after_stage(launch);
}

}  // namespace checkmat::detail
