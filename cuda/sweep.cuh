#pragma once

// The GPU's fast product kernels. A warp takes one slice at a time: 32 >> lane_bits rows, in either format.

#include <cstdint>

#include <checkmat/check/checksum.hpp>
#include <checkmat/formats/sparse_layout.hpp>

#include "shuffle.cuh"

#ifndef CHECKMAT_BATCH
#define CHECKMAT_BATCH 4
#endif
#ifndef CHECKMAT_PREFETCH
#define CHECKMAT_PREFETCH 0
#endif

namespace checkmat::detail {

template <Real T, Format F, bool Checked>
class WarpSweep {
 public:
  __device__ __forceinline__ WarpSweep(const SparseLayout<T>& a, const T* x) : a_{a}, x_{x} {}

  [[nodiscard]] __device__ __forceinline__ Digest digest() const { return digest_; }

  /// The row that this lane works on.
  [[nodiscard]] __device__ __forceinline__ std::uint32_t row(std::uint32_t slice) const {
    return (slice << (5 - a_.lane_bits)) + (lane() >> a_.lane_bits);
  }

  /// Whether this lane finishes its row.
  [[nodiscard]] __device__ __forceinline__ bool owns(std::uint32_t row) const {
    return place_in_row() == 0 && row < static_cast<std::uint32_t>(a_.rows);
  }

  /// The offsets of this lane's work. They are read a slice ahead, to take them off the chain of dependent
  /// loads.
  [[nodiscard]] __device__ __forceinline__ Span read_offsets(std::uint32_t slice) const {
    if constexpr (F == Format::hyb) {
      const auto* offsets = static_cast<const Size*>(a_.offsets);
      return {offsets[slice], offsets[slice + 1]};
    } else {
      return row(slice) < static_cast<std::uint32_t>(a_.rows) ? a_.stored_span(row(slice)) : Span{};
    }
  }

  __device__ __forceinline__ void prefetch(const Span& stored) const {
    if constexpr (F == Format::hyb && CHECKMAT_PREFETCH != 0) {
      const Span span = a_.safe(stored);
      const int count = static_cast<int>(least<Size>(span.size(), 32 * CHECKMAT_PREFETCH));
      for (int k = lane() * 16; k < count; k += 512)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(a_.values + span.begin + k));
      if (lane() * 32 < count)
        asm volatile("prefetch.global.L2 [%0];" ::"l"(a_.columns + span.begin + lane() * 32));
    }
  }

  /// The sums of this lane's row. The whole warp calls this together.
  __device__ __forceinline__ RowSums<T> sums(std::uint32_t slice, const Span& stored) {
    const Span span = a_.safe(stored);
    RowSums<T> sums;
    if constexpr (F == Format::hyb) {
      note(stored, slice);
      add_run(sums, span.begin + lane(), static_cast<int>(span.size()) / warp_size, 5);
      sums = merge_row(sums, a_.lanes());
      if (a_.has_overflow()) add_overflow(sums, slice);
    } else {
      note(stored, row(slice));
      const bool is_long = span.size() > (Size{long_row_steps} << a_.lane_bits);
      add_run(sums, span.begin + place_in_row(),
              is_long ? 0 : steps(static_cast<int>(span.size()), place_in_row(), a_.lane_bits), a_.lane_bits);
      sums = merge_row(sums, a_.lanes());
      for (unsigned left = __ballot_sync(whole_warp, is_long && place_in_row() == 0); left != 0;
           left &= left - 1) {
        add_long_row(sums, span, __ffs(static_cast<int>(left)) - 1);
      }
    }
    return sums;
  }

 private:
  /// The loads that one thread has in flight.
  static constexpr int batch = CHECKMAT_BATCH;

  /// A CSR row that would take its lanes more steps than this goes to the whole warp.
  static constexpr int long_row_steps = 32;
  static_assert(long_row_steps <= max_lane_entries);

  [[nodiscard]] __device__ __forceinline__ static std::uint32_t lane() { return threadIdx.x % warp_size; }
  [[nodiscard]] __device__ __forceinline__ std::uint32_t place_in_row() const {
    return lane() & static_cast<std::uint32_t>(a_.lanes() - 1);
  }

  /// How many of `length` entries fall to the lane at `place` among 2^bits.
  [[nodiscard]] __device__ __forceinline__ static int steps(int length, std::uint32_t place, int bits) {
    return (length - static_cast<int>(place) + (1 << bits) - 1) >> bits;
  }

  /// ELL is read once and in whole lines, so it should not push x out of the caches. CSR rows share lines.
  template <Word W>
  __device__ __forceinline__ static W read(const W* address) {
    return F == Format::hyb ? __ldcs(address) : *address;
  }

  [[nodiscard]] __device__ __forceinline__ T gather(Index column) const {
    return a_.has_column(column) ? x_[column] : T{0};
  }

  /// Every lane enters the offsets as it read them.
  __device__ __forceinline__ void note(const Span& span, std::uint32_t index) {
    if constexpr (Checked) digest_ += offsets_digest(index, span.begin, span.end);
  }

  template <Real Sum>
  __device__ __forceinline__ static RowSums<Sum> merge_row(RowSums<Sum> sums, int lanes) {
    if constexpr (Checked) {
      sums = merge_lanes(sums, lanes);
    } else {
      for (int distance = 1; distance < lanes; distance *= 2) sums.value += exchange(sums.value, distance);
    }
    return sums;
  }

  /// Adds `count` entries that lie 2^stride_bits apart.
  template <Real Sum>
  __device__ __forceinline__ void add_run(RowSums<Sum>& sums, Size first, int count, int stride_bits) {
    const Index* columns = a_.columns + first;
    const T* values = a_.values + first;
    auto position = static_cast<std::uint32_t>(first);
#pragma unroll 1
    for (; count > 0; count -= batch) {
      Index column[batch];
      T value[batch];
      T x[batch];
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        column[k] = k < count ? read(columns + (k << stride_bits)) : padding_column;
        value[k] = k < count ? read(values + (k << stride_bits)) : T{0};
      }
#pragma unroll
      for (int k = 0; k < batch; ++k) x[k] = gather(column[k]);
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        if constexpr (Checked)
          digest_ += Key{position + static_cast<std::uint32_t>(k << stride_bits)}.of(value[k], column[k]);
        sums.template add<Checked>(value[k], x[k]);
      }
      columns += batch << stride_bits;
      values += batch << stride_bits;
      position += static_cast<std::uint32_t>(batch << stride_bits);
    }
  }

  /// The whole warp sums the row of lane `owner`, in FP64.
  __device__ __forceinline__ void add_long_row(RowSums<T>& sums, const Span& span, int owner) {
    const Size begin = __shfl_sync(whole_warp, span.begin, owner);
    const Size end = __shfl_sync(whole_warp, span.end, owner);
    RowSums<double> part;
    add_run(part, begin + lane(), static_cast<int>((end - begin - lane() + warp_size - 1) / warp_size), 5);
    part = merge_row(part, warp_size);
    if (static_cast<int>(lane()) == owner) sums.merge(part);
  }

  /// The slice's COO entries, 32 at a time and in FP64. The lanes keep their own sums for as long as the row
  /// stays the same, and merge them when it changes.
  __device__ __forceinline__ void add_overflow(RowSums<T>& sums, std::uint32_t slice) {
    const Span stored = a_.stored_overflow(slice);
    note(stored, slice + static_cast<std::uint32_t>(a_.slices()));
    const Span span = a_.safe_overflow(stored);
    if (span.size() == 0) return;

    Index current = a_.overflow_rows[span.begin - a_.main_entries];
    RowSums<double> part;
    const auto hand_to_row = [&] {
      part = merge_row(part, warp_size);
      if (row(slice) == static_cast<std::uint32_t>(current)) sums.merge(part);
      part = {};
    };
#pragma unroll 1
    for (Size position = span.begin + lane(); position - lane() < span.end; position += warp_size) {
      const bool present = position < span.end;
      const Index entry_row = present ? read(a_.overflow_rows + (position - a_.main_entries)) : 0;
      const Index column = present ? read(a_.columns + position) : padding_column;
      const T value = present ? read(a_.values + position) : T{0};
      const T x = gather(column);
      if constexpr (Checked) digest_ += Key{position}.of(value, column) + Key{~position}.of(entry_row);
      for (unsigned left = __ballot_sync(whole_warp, present); left != 0;) {
        const Index next = __shfl_sync(whole_warp, entry_row, __ffs(static_cast<int>(left)) - 1);
        if (next != current) hand_to_row();
        current = next;
        const bool mine = present && entry_row == current;
        if (mine) part.template add<Checked>(value, x);
        left &= ~__ballot_sync(whole_warp, mine);
      }
    }
    hand_to_row();
  }

  const SparseLayout<T>& a_;
  const T* x_;
  Digest digest_ = 0;
};

}  // namespace checkmat::detail
