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

/// A wait ends within a minute, so that a lost signal leaves a wrong result for the checks instead of a
/// hung GPU.
inline constexpr int most_polls = 1 << 26;

/// Waits until a counter reaches a value, and returns what it saw.
__device__ __forceinline__ std::uint32_t await_count(const std::uint32_t* counter, std::uint32_t needed) {
#pragma unroll 1
  for (int polls = 0; polls < most_polls; ++polls) {
    if (const std::uint32_t seen = acquire(counter); seen >= needed) return seen;
  }
  return needed;
}

/// One thread calls this after a barrier, to publish what the threads have written.
// NOLINTNEXTLINE(readability-non-const-parameter): the instruction writes to it
__device__ __forceinline__ void add_count(std::uint32_t* counter, std::uint32_t amount) {
  asm volatile("red.release.gpu.global.add.u32 [%0], %1;" ::"l"(counter), "r"(amount) : "memory");
}

/// Numbers that are their own signals, which saves a fence and a round trip. A place starts as zero, and gets
/// the complement of its number's bits.
template <Real T>
struct Relay {
  volatile Bits<T>* places;
  Index size;

  __device__ __forceinline__ void send(Index i, T value) const {
    places[i] = greatest<Bits<T>>(~to_bits(value), 1);  // a NaN stays one
  }

  /// Zero until number i has arrived. Those beyond the size are there, and are 0.
  [[nodiscard]] __device__ __forceinline__ Bits<T> look(Index i) const {
    return i < size ? places[i] : ~Bits<T>{0};
  }

  __device__ __forceinline__ static T value(Bits<T> seen) { return from_bits<T>(~seen); }
};

/// Sums eight values, each over the lanes that are equal modulo 4. Lane k gets the sum of value k / 4.
template <Real T>
__device__ __forceinline__ T sum_eight(const T (&values)[8]) {
  const auto fold = [](T low, T high, int distance) {
    const bool upper = (lane_rank() & distance) != 0;
    return (upper ? high : low) + exchange(upper ? +low : +high, distance);
  };
  const auto fold_four = [&](int c) {
    return fold(fold(values[c], values[c + 4], 16), fold(values[c + 2], values[c + 6], 16), 8);
  };
  return fold(fold_four(0), fold_four(1), 4);
}

template <Real T>
__device__ __forceinline__ T warp_sum(T value) {
#pragma unroll
  for (int distance = 1; distance < warp_size; distance *= 2) value += exchange(value, distance);
  return value;
}

/// Replaces two values with their sums over the warp. Each half of the warp adds up one of them.
__device__ __forceinline__ void warp_sum_pair(double& first, double& second) {
  constexpr int half = warp_size / 2;
  const bool upper = lane_rank() >= half;
  double own = (upper ? second : first) + exchange(upper ? +first : +second, half);
#pragma unroll
  for (int distance = 1; distance < half; distance *= 2) own += exchange(own, distance);
  const double other = exchange(own, half);
  first = upper ? other : own;
  second = upper ? own : other;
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
