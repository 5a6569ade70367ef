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
      for (std::uint32_t k = warp; k < a_.tails.split_count; k += warps) join_parts(k);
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

  /// One warp adds up the parts of a tail, in FP64.
  __device__ __forceinline__ void join_parts(std::uint32_t k) {
    const Tails& tails = a_.tails;
    const std::uint32_t stored = tails.split[k];
    const std::uint32_t number = min(stored, tails.count - 1);
    const Tail tail = tails.list[number];
    entries_.note(tail.span.begin, tail.span.end);
    entries_.note(stored, tail.first_part);
    const Span slots = tails.part_slots(tail, a_.safe(tail.span));
    RowSums<double> total;
#pragma unroll 4
    for (Size slot = slots.begin + warp_lane(); slot < slots.end; slot += warp_size)
      total.merge(tails.template slot<RowSums<T>>(slot));
    RowSums<T> sums;
    sums.merge(WarpEntries<T, Checked>::merge_row(total, warp_size));
    if (warp_lane() == 0) tails.template slot<RowSums<T>>(number) = sums;
    entries_.close(0x80000000U + k * warp_size + warp_lane());
  }

  const SparseLayout<T>& a_;
  WarpEntries<T, Checked> entries_;
};

}  // namespace checkmat::detail
