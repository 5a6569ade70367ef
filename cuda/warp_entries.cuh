#pragma once

// What the GPU's fast product kernels do with entries: load a batch, gather x, sum and digest.

#include <concepts>
#include <cstdint>

#include <checkmat/check/detail/checksum.hpp>
#include <checkmat/formats/detail/sparse_layout.hpp>

#include "shuffle.cuh"

namespace checkmat::detail {

[[nodiscard]] __device__ __forceinline__ std::uint32_t warp_lane() { return threadIdx.x % warp_size; }

/// Asks the second-level cache for a line. That keeps more bytes in flight than registers could.
__device__ __forceinline__ void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// What is gathered in place of a column that does not exist.
template <Real T>
static __device__ const T absent_element = 0;

/// Makes the compiler keep an address in registers, and not work it out again for each load.
template <Plain T>
[[nodiscard]] __device__ __forceinline__ const T* held(const T* address) {
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}

template <Real T, bool Checked>
class WarpEntries {
 public:
  /// The most entries of a run whose loads a thread has in flight together.
  static constexpr int run_batch = 8;

  __device__ __forceinline__ WarpEntries(const SparseLayout<T>& a, const T* x, Digest digest = 0)
      : a_{a}, x_{x}, digest_{digest} {}

  [[nodiscard]] __device__ __forceinline__ Digest digest() const { return digest_; }

  /// Enters a word of the tables into the digest of the work in hand.
  template <Word W>
  __device__ __forceinline__ void note(W first, W second) {
    run_.add_offsets(first, second);
  }

  __device__ __forceinline__ void note(std::uint32_t word) { run_.append(word, 0); }

  /// Ends the work in hand, which has a position of its own.
  __device__ __forceinline__ void close(std::uint32_t position) {
    if constexpr (Checked) digest_ += Key{position}.of(run_);
    run_ = {};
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

  /// For columns whose elements of x are mostly in a cache.
  template <int Count>
  __device__ __forceinline__ void add_near_batch(RowSums<T>& sums, const Index (&column)[Count],
                                                 const T (&value)[Count]) {
    T x[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k) x[k] = a_.has_column(column[k]) ? x_[column[k]] : T{0};
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      run_.add(k, value[k], column[k]);
      sums.template add<Checked>(value[k], x[k]);
    }
    run_.next_batch();
  }

  /// For any columns. All loads are issued before the first is needed, and `meanwhile` runs while they are
  /// under way. Short of registers, the compiler would rather wait for some of them first. So none has a
  /// predicate, and the one that the sums begin with comes last.
  template <int Count>
  __device__ __forceinline__ void add_batch(RowSums<T>& sums, const Index (&column)[Count],
                                            const T (&value)[Count], std::invocable auto&& meanwhile) {
    const T* const base = held(x_);
    T x[Count];
#pragma unroll
    for (int k = Count - 1; k >= 0; --k) {
      if (k == 0) __syncwarp();
      x[k] = *element(base, column[k]);
      run_.add(k, value[k], column[k]);
    }
    run_.next_batch();
    meanwhile();
#pragma unroll
    for (int k = 0; k < Count; ++k) sums.template add<Checked>(value[k], x[k]);
  }

  /// The sums of a span that 2^bits lanes share; the whole warp calls this together. Entries that are read
  /// `Once` and in whole sectors should not push x out of the caches.
  template <bool Once>
  __device__ __forceinline__ RowSums<T> sum_run(const Span& span, int bits) {
    const auto place = static_cast<int>(warp_lane()) & ((1 << bits) - 1);
    const Index* columns = a_.columns + span.begin + place;
    const T* values = a_.values + span.begin + place;
    RowSums<T> sums;
#pragma unroll 1
    for (int count = (static_cast<int>(span.size()) - place + (1 << bits) - 1) >> bits;
         lanes_where(count > 0) != 0;
         count -= run_batch, columns += run_batch << bits, values += run_batch << bits) {
      Index column[run_batch];
      T value[run_batch];
#pragma unroll
      for (int k = 0; k < run_batch; ++k) {
        column[k] = k < count ? read<Once>(columns + (k << bits)) : padding_column;
        value[k] = k < count ? read<Once>(values + (k << bits)) : T{0};
      }
      __syncwarp();  // keeps the compiler from moving any of these loads behind the first use
      add_batch(sums, column, value, [] {});
    }
    return merge_row(sums, 1 << bits);
  }

 private:
  /// x + column, or the absent element if there is no such column. The compiler's own choice between two
  /// addresses takes seven instructions, and this one four.
  [[nodiscard]] __device__ __forceinline__ const T* element(const T* x, Index column) const {
    const T* address = nullptr;
    asm("{ .reg .pred p; .reg .u64 own; setp.lt.u32 p, %1, %2; mad.wide.u32 own, %1, %3, %4; selp.b64 %0, "
        "own, %5, p; }"
        : "=l"(address)
        : "r"(column), "r"(a_.cols), "n"(sizeof(T)), "l"(x), "l"(&absent_element<T>));
    __builtin_assume(__isGlobal(address));
    return address;
  }

  template <bool Once, Word W>
  __device__ __forceinline__ static W read(const W* address) {
    return Once ? __ldcs(address) : *address;
  }

  const SparseLayout<T>& a_;
  const T* x_;
  RunDigest run_;  ///< without checking nothing uses it, and the compiler drops it
  Digest digest_;
};

}  // namespace checkmat::detail
