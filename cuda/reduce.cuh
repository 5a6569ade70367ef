#pragma once

// Merges a tally over the whole grid, with one grid-wide barrier. Shuffling a tally of nine words through
// every warp would take longer than the barrier, so it is cut into its 64-bit words, and each gets a warp of
// its own.

#include <cstdint>
#include <cstring>

#include <cooperative_groups.h>

#include "shuffle.cuh"

namespace checkmat::detail {

__device__ __forceinline__ void sync_grid() {
  if (gridDim.x == 1) {
    __syncthreads();
  } else {
    cooperative_groups::this_grid().sync();
  }
}

/// A tally as 64-bit words.
template <Tally T>
struct TallyFields {
  static constexpr unsigned count = (sizeof(T) + 7) / 8;
  std::uint64_t word[count]{};

  __device__ __forceinline__ explicit TallyFields(const T& tally) { std::memcpy(word, &tally, sizeof(T)); }

  [[nodiscard]] __device__ __forceinline__ T tally() const {
    T result;
    std::memcpy(&result, word, sizeof(T));
    return result;
  }

  /// Word k, by selection: a computed index would move the words out of registers.
  [[nodiscard]] __device__ __forceinline__ std::uint64_t pick(unsigned k) const {
    std::uint64_t picked = word[0];
#pragma unroll
    for (unsigned j = 1; j < count; ++j) picked = k == j ? word[j] : picked;
    return picked;
  }

  /// Merges a and b as word k of two tallies. They stand in for every word, so the compiler keeps one
  /// instruction for each kind of member, and all warps run the same few lines of code.
  __device__ __forceinline__ static std::uint64_t merge(unsigned k, std::uint64_t a, std::uint64_t b) {
    TallyFields left{T{}};
    TallyFields right{T{}};
#pragma unroll
    for (unsigned j = 0; j < count; ++j) {
      left.word[j] = a;
      right.word[j] = b;
    }
    T sum = left.tally();
    sum.merge(right.tally());
    return TallyFields{sum}.pick(k);
  }

  /// One warp merges word k of `length` tallies, where `read(i)` gives that word of tally i.
  __device__ __forceinline__ static std::uint64_t merge_all(unsigned k, unsigned length,
                                                            std::invocable<unsigned> auto&& read) {
    constexpr unsigned batch = 5;
    const std::uint64_t neutral = TallyFields{T{}}.pick(k);
    std::uint64_t sum = neutral;
#pragma unroll 1
    for (unsigned first = threadIdx.x % warp_size; first < length; first += batch * warp_size) {
      std::uint64_t parts[batch];
#pragma unroll
      for (unsigned j = 0; j < batch; ++j)
        parts[j] = first + j * warp_size < length ? read(first + j * warp_size) : neutral;
#pragma unroll
      for (const std::uint64_t part : parts) sum = merge(k, sum, part);
    }
#pragma unroll
    for (int distance = 1; distance < warp_size; distance *= 2) sum = merge(k, sum, exchange(sum, distance));
    return sum;
  }

  /// Calls body(k) for the words that fall to this warp.
  __device__ __forceinline__ static void deal(std::invocable<unsigned> auto&& body) {
#pragma unroll 1
    for (unsigned k = threadIdx.x / warp_size; k < count; k += blockDim.x / warp_size) body(k);
  }
};

/// The shared memory of all reductions in a kernel.
struct ReductionTable {
  static constexpr unsigned columns = max_block_threads / 2;
  std::uint64_t part[max_tally_bytes / 8][columns];
  std::uint64_t total[max_tally_bytes / 8];

  __device__ __forceinline__ static ReductionTable& get() {
    __shared__ ReductionTable table;
    return table;
  }
};

/// `published` has room for a tally from each block, and is not the one that the last reduction used.
template <Tally T>
__device__ __forceinline__ T reduce_grid(T mine, std::uint64_t* published) {
  static_assert(sizeof(T) <= max_tally_bytes);
  ReductionTable& table = ReductionTable::get();

  // Neighbours merge until the block's tallies fit into the table.
  const unsigned bits = blockDim.x > ReductionTable::columns ? 1 : 0;
  TallyFields<T> fields{merge_lanes(mine, 1 << bits)};
  if (threadIdx.x >> bits << bits == threadIdx.x) {
#pragma unroll
    for (unsigned k = 0; k < TallyFields<T>::count; ++k) table.part[k][threadIdx.x >> bits] = fields.word[k];
  }
  __syncthreads();

  const bool first_lane = threadIdx.x % warp_size == 0;
  TallyFields<T>::deal([&](unsigned k) {
    const std::uint64_t sum =
        TallyFields<T>::merge_all(k, blockDim.x >> bits, [&](unsigned i) { return table.part[k][i]; });
    if (first_lane && gridDim.x == 1) table.total[k] = sum;
    if (first_lane && gridDim.x > 1) published[k * gridDim.x + blockIdx.x] = sum;
  });

  // Every block merges the blocks' totals for itself, in the same order and so to the same bits.
  if (gridDim.x > 1) {
    sync_grid();
    TallyFields<T>::deal([&](unsigned k) {
      const std::uint64_t sum =
          TallyFields<T>::merge_all(k, gridDim.x, [&](unsigned i) { return published[k * gridDim.x + i]; });
      if (first_lane) table.total[k] = sum;
    });
  }
  __syncthreads();
#pragma unroll
  for (unsigned k = 0; k < TallyFields<T>::count; ++k) fields.word[k] = table.total[k];
  return fields.tally();
}

}  // namespace checkmat::detail
