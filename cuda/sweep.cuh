#pragma once

// The GPU's fast product kernels. A warp takes one slice at a time: 32 >> lane_bits rows, in either format.

#include <cstdint>
#include <type_traits>

#include <checkmat/check/checksum.hpp>
#include <checkmat/formats/sparse_layout.hpp>

#include "shuffle.cuh"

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

  /// The offsets of a lane's work, as stored: steps in HYB, and entries in CSR.
  struct Offsets {
    std::conditional_t<F == Format::hyb, std::uint32_t, Size> begin = 0;
    decltype(begin) end = 0;
  };

  /// They are read a slice ahead, to take them off the chain of dependent loads.
  [[nodiscard]] __device__ __forceinline__ Offsets read_offsets(std::uint32_t slice) const {
    if constexpr (F == Format::hyb) {
      const auto* offsets = static_cast<const std::uint32_t*>(a_.offsets);
      return {offsets[slice], offsets[slice + 1]};
    } else {
      if (row(slice) >= static_cast<std::uint32_t>(a_.rows)) return {};
      const Span span = a_.stored_span(row(slice));
      return {span.begin, span.end};
    }
  }

  /// Asks the second-level cache for the start of a lane's next work. That keeps more bytes in flight than
  /// registers could.
  __device__ __forceinline__ void prefetch(const Offsets& stored) const {
    if constexpr (F == Format::hyb) {
      const Steps steps = safe(stored);
      if (lane() >= steps.count) return;
      const Size position = Size{steps.first + lane()} * warp_size;
      prefetch_line(a_.columns + position);
      prefetch_line(a_.values + position);
      if constexpr (sizeof(T) == 8) prefetch_line(a_.values + position + warp_size / 2);
    } else {
      const Span span = a_.safe({stored.begin, stored.end});
      const Size position = span.begin + Size{place_in_row()} * csr_batch;
      if (position >= span.end) return;
      prefetch_line(a_.columns + position);
      prefetch_line(a_.values + position);
    }
  }

  /// The sums of this lane's row. The whole warp calls this together.
  __device__ __forceinline__ RowSums<T> sums(std::uint32_t slice, const Offsets& stored) {
    RowSums<T> sums;
    run_ = {};
    run_.add_offsets(stored.begin, stored.end);
    if constexpr (F == Format::hyb) {
      const Steps steps = safe(stored);
      add_steps(sums, steps);
      sums = merge_row(sums, a_.lanes());
      if (a_.has_overflow()) add_overflow(sums, slice);
    } else {
      const Span span = a_.safe({stored.begin, stored.end});
      const bool is_long = span.size() > (Size{long_row_steps} << a_.lane_bits);
      add_run(sums, span.begin + place_in_row(),
              is_long ? 0 : steps(static_cast<int>(span.size()), place_in_row(), a_.lane_bits), a_.lane_bits);
      sums = merge_row(sums, a_.lanes());
      for (unsigned left = lanes_where(is_long && place_in_row() == 0); left != 0; left &= left - 1) {
        add_long_row(sums, span, __ffs(static_cast<int>(left)) - 1);
      }
    }
    if constexpr (Checked) digest_ += Key{slice * warp_size + lane()}.of(run_);
    return sums;
  }

 private:
  struct Steps {
    std::uint32_t first;
    std::uint32_t count;
  };

  /// SparseLayout::safe() for a slice, in 32 bits.
  [[nodiscard]] __device__ __forceinline__ Steps safe(const Offsets& stored) const {
    const auto all = static_cast<std::uint32_t>(a_.main_entries >> 5);
    const std::uint32_t first = min(stored.begin, all);
    return {first,
            min(min(stored.end - stored.begin, all - first), static_cast<std::uint32_t>(a_.longest) >> 5)};
  }

  /// The most entries whose loads a thread has in flight together, in ELL and in CSR.
  static constexpr int ell_batch = 9;
  static constexpr int csr_batch = 8;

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

  __device__ __forceinline__ static void prefetch_line(const void* address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
  }

  [[nodiscard]] __device__ __forceinline__ T gather(Index column) const {
    return a_.has_column(column) ? x_[column] : T{0};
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

  /// All loads of a batch are issued before the first is needed.
  template <int Count, Real Sum>
  __device__ __forceinline__ void add_batch(RowSums<Sum>& sums, const Index (&column)[Count],
                                            const T (&value)[Count]) {
    T x[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k) x[k] = gather(column[k]);
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      run_.add(k, value[k], column[k]);
      sums.template add<Checked>(value[k], x[k]);
    }
    run_.next_batch();
  }

  /// `count` steps of ELL, up to `Most`. Each count has its own straight code: under predicates the compiler
  /// would break the batch up, and wait for memory several times.
  template <int Most>
  __device__ __forceinline__ void add_ell_batch(RowSums<T>& sums, const Index* columns, const T* values,
                                                std::uint32_t count) {
    if (count >= Most) {
      Index column[Most];
      T value[Most];
#pragma unroll
      for (int k = 0; k < Most; ++k) column[k] = read(columns + Size{k} * warp_size);
#pragma unroll
      for (int k = 0; k < Most; ++k) value[k] = read(values + Size{k} * warp_size);
      __syncwarp();  // keeps the compiler from moving any of these loads behind the first use
      add_batch(sums, column, value);
    } else if constexpr (Most > 1) {
      add_ell_batch<Most - 1>(sums, columns, values, count);
    }
  }

  __device__ __forceinline__ void add_steps(RowSums<T>& sums, const Steps& steps) {
#pragma unroll 1
    for (std::uint32_t done = 0; done < steps.count; done += ell_batch) {
      const Size position = Size{steps.first + done} * warp_size + lane();
      add_ell_batch<ell_batch>(sums, a_.columns + position, a_.values + position, steps.count - done);
    }
  }

  /// `count` entries of CSR, which lie 2^stride_bits apart.
  template <Real Sum>
  __device__ __forceinline__ void add_run(RowSums<Sum>& sums, Size first, int count, int stride_bits) {
#pragma unroll 1
    for (; count > 0; count -= csr_batch, first += csr_batch << stride_bits) {
      Index column[csr_batch];
      T value[csr_batch];
#pragma unroll
      for (int k = 0; k < csr_batch; ++k) {
        column[k] = k < count ? read(a_.columns + first + (k << stride_bits)) : padding_column;
        value[k] = k < count ? read(a_.values + first + (k << stride_bits)) : T{0};
      }
      add_batch(sums, column, value);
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
    run_.add_offsets(stored.begin, stored.end);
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
      run_.add(1, entry_row, 0);
      run_.append(value, column);
      for (unsigned left = lanes_where(present); left != 0;) {
        const Index next = __shfl_sync(whole_warp, entry_row, __ffs(static_cast<int>(left)) - 1);
        if (next != current) hand_to_row();
        current = next;
        const bool mine = present && entry_row == current;
        if (mine) part.template add<Checked>(value, x);
        left &= ~lanes_where(mine);
      }
    }
    hand_to_row();
  }

  const SparseLayout<T>& a_;
  const T* x_;
  RunDigest run_;  ///< of the slice in hand; without checking nothing uses it, and the compiler drops it
  Digest digest_ = 0;
};

}  // namespace checkmat::detail
