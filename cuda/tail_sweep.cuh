#pragma once

// Sums the tails of all rows into their slots, before the sweep over the heads adds them in.

#include <cstdint>

#include "reduce.cuh"
#include "warp_entries.cuh"

namespace checkmat::detail {

template <Real T, bool Checked>
class TailSweep {
 public:
  __device__ __forceinline__ TailSweep(const SparseLayout<T>& a, const T* x) : a_{a}, entries_{a, x} {}

  /// The whole grid calls this. It ends with a barrier, and returns this thread's share of the digest.
  __device__ __forceinline__ Digest run(std::uint32_t warp, std::uint32_t warps) {
    sum_pieces(warp, warps);
    sync_grid();
    if (a_.tails.split_count > 0) {
#pragma unroll 1
      for (std::uint32_t k = blockIdx.x; k < a_.tails.wide_count; k += gridDim.x) join_in_block(k);
#pragma unroll 1
      for (std::uint32_t k = a_.tails.wide_count + warp; k < a_.tails.split_count; k += warps) {
        const Split split = split_of(k);
        finish(k, split, sum_parts(split, warp_lane(), warp_size));
      }
      sync_grid();
    }
    return entries_.digest();
  }

 private:
  struct Work {
    Piece piece;
    int lane_bits = 0;
  };

  [[nodiscard]] __device__ __forceinline__ Work work_of(std::uint32_t task) const {
    const PieceBins& bins = a_.tails.bins;
    if (task >= bins.all_tasks()) return {};
    int bin = 0;
    std::uint32_t first = task;
#pragma unroll
    for (int b = 1; b < piece_bins; ++b) {
      if (task < bins.tasks[b - 1]) continue;
      bin = b;
      first = bins.pieces[b - 1] + ((task - bins.tasks[b - 1]) << b);
    }
    return {a_.tails.pieces[first + (warp_lane() >> (5 - bin))], 5 - bin};
  }

  /// Each piece is read a task ahead, to take it off the chain of dependent loads.
  __device__ __forceinline__ void sum_pieces(std::uint32_t task, std::uint32_t warps) {
#pragma unroll 1
    for (Work work = work_of(task); task < a_.tails.bins.all_tasks(); task += warps) {
      const Work next = work_of(task + warps);
      entries_.note(work.piece.begin,
                    static_cast<Size>((std::uint64_t{work.piece.slot} << 32) + work.piece.length));
      const RowSums<T> sums = entries_.template sum_run<true>(a_.safe(work.piece), work.lane_bits);
      const bool first_lane = (warp_lane() & ((1U << work.lane_bits) - 1)) == 0;
      if (first_lane && work.piece.slot < a_.tails.slots())
        a_.tails.template slot<RowSums<T>>(work.piece.slot) = sums;
      entries_.close(~(task * warp_size + warp_lane()));
      work = next;
    }
  }

  /// A tail that has parts.
  struct Split {
    std::uint32_t stored;  ///< its number, as it was read
    std::uint32_t number;
    Tail tail;
  };

  [[nodiscard]] __device__ __forceinline__ Split split_of(std::uint32_t k) const {
    const std::uint32_t stored = a_.tails.split[k];
    const std::uint32_t number = min(stored, a_.tails.count - 1);
    return {stored, number, a_.tails.list[number]};
  }

  /// One thread's share of the parts, in FP64.
  [[nodiscard]] __device__ __forceinline__ RowSums<double> sum_parts(const Split& split, std::uint32_t thread,
                                                                     std::uint32_t threads) const {
    const Span slots = a_.tails.part_slots(split.tail, a_.safe(split.tail.span));
    RowSums<double> share;
#pragma unroll 4
    for (Size slot = slots.begin + thread; slot < slots.end; slot += threads)
      share.merge(a_.tails.template slot<RowSums<T>>(slot));
    return share;
  }

  /// One warp merges its lanes' shares into the tail's slot.
  __device__ __forceinline__ void finish(std::uint32_t k, const Split& split, const RowSums<double>& share) {
    entries_.note(split.tail.span.begin, split.tail.span.end);
    entries_.note(split.stored, split.tail.first_part);
    RowSums<T> sums;
    sums.merge(WarpEntries<T, Checked>::merge_row(share, warp_size));
    if (warp_lane() == 0) a_.tails.template slot<RowSums<T>>(split.number) = sums;
    entries_.close(0x80000000U + k * warp_size + warp_lane());
  }

  /// The same number of warps takes part in a block of any size, so the sum has the same bits.
  __device__ __forceinline__ void join_in_block(std::uint32_t k) {
    constexpr std::uint32_t warps = min_block_threads / warp_size;
    __shared__ Words<RowSums<double>> shares[warps];
    __shared__ Words<Split> reading;  // all warps follow the one that is digested
    const std::uint32_t warp = threadIdx.x / warp_size;
    if (threadIdx.x == 0) reading = Words<Split>::of(split_of(k));
    __syncthreads();
    const Split split = reading.value();
    if (warp < warps) {
      const RowSums<double> share =
          WarpEntries<T, Checked>::merge_row(sum_parts(split, threadIdx.x, min_block_threads), warp_size);
      if (warp_lane() == 0) shares[warp] = Words<RowSums<double>>::of(share);
    }
    __syncthreads();
    if (warp == 0) finish(k, split, warp_lane() < warps ? shares[warp_lane()].value() : RowSums<double>{});
    __syncthreads();
  }

  const SparseLayout<T>& a_;
  WarpEntries<T, Checked> entries_;
};

}  // namespace checkmat::detail
