#pragma once

// The GPU's sweep over the heads of rows. A warp takes one slice at a time: 32 >> lane_bits rows, in either
// format. A slice's Place is read one slice ahead, and prefetch() is shown it before sums() is.

#include <cstdint>
#include <type_traits>

#include "warp_entries.cuh"

namespace checkmat::detail {

template <Real T, Format F, bool Checked>
class WarpSweep {
 public:
  /// Where a slice lies, as stored. To save registers its tables are spread over the lanes: the first three
  /// hold the words of its EllSlice, and the next two those of its TailMarks.
  struct Place {
    std::uint32_t word = 0;
    [[no_unique_address]] std::conditional_t<F == Format::csr, Span, Nothing> span;
  };

  __device__ __forceinline__ WarpSweep(const SparseLayout<T>& a, const T* x, Digest digest)
      : a_{a}, entries_{a, x, digest} {}

  [[nodiscard]] __device__ __forceinline__ Digest digest() const { return entries_.digest(); }

  /// The row that this lane works on.
  [[nodiscard]] __device__ __forceinline__ std::uint32_t row(std::uint32_t slice) const {
    return (slice << (5 - a_.lane_bits)) + (warp_lane() >> a_.lane_bits);
  }

  /// Whether this lane finishes its row.
  [[nodiscard]] __device__ __forceinline__ bool owns(std::uint32_t row) const {
    return place_in_row() == 0 && row < static_cast<std::uint32_t>(a_.rows);
  }

  [[nodiscard]] __device__ __forceinline__ Place read_place(std::uint32_t slice) const {
    static_assert(sizeof(EllSlice) == 12 && sizeof(TailMarks) == 8);
    const std::uint32_t lane = warp_lane();
    Place place;
    if (lane < 3 ? F == Format::hyb : lane < 5 && a_.tails.count > 0) {
      place.word = *(lane < 3 ? reinterpret_cast<const std::uint32_t*>(a_.ell + slice) + lane
                              : reinterpret_cast<const std::uint32_t*>(a_.tails.marks + slice) + (lane - 3));
    }
    if constexpr (F == Format::csr) {
      if (row(slice) < static_cast<std::uint32_t>(a_.rows)) place.span = a_.stored_span(row(slice));
    }
    return place;
  }

  /// Asking any earlier, or for the tails' entries, costs more than it saves: it pushes x out of the cache.
  __device__ __forceinline__ void prefetch(const Place& place) {
    if (a_.tails.count > 0) {
      if (const std::uint32_t tail = tail_of(place); tail < a_.tails.count)
        prefetch_line(&a_.tails.template slot<RowSums<T>>(tail));
    }
    if constexpr (F == Format::hyb) {
      const Steps steps = steps_of(place);
      if (warp_lane() >= steps.count) return;
      bases_ = a_.bases[steps.first + warp_lane()];
      const T* values = a_.ell_values + Size{steps.first + warp_lane()} * warp_size;
      prefetch_line(values);
      if constexpr (sizeof(T) == 8) prefetch_line(values + warp_size / 2);
      if (steps.width != 0)
        prefetch_line(a_.deltas + Size{steps.sector + warp_lane() * steps.width} * warp_size);
    } else {
      const Span span = a_.head(place.span);
      const Size position = span.begin + Size{place_in_row()} * WarpEntries<T, Checked>::run_batch;
      if (position >= span.end) return;
      prefetch_line(a_.columns + position);
      prefetch_line(a_.values + position);
    }
  }

  /// The sums of this lane's row. The whole warp calls this together.
  __device__ __forceinline__ RowSums<T> sums(std::uint32_t slice, const Place& place) {
    RowSums<T> sums;
    if constexpr (F == Format::hyb) {
      sums = WarpEntries<T, Checked>::merge_row(sum_steps(row(slice), steps_of(place)), a_.lanes());
    } else {
      entries_.note(place.span.begin, place.span.end);
      sums = entries_.template sum_run<false>(a_.head(place.span), a_.lane_bits);
    }
    entries_.note(place.word);
    if (a_.tails.count > 0) {
      if (const std::uint32_t tail = tail_of(place); tail < a_.tails.count)
        sums.merge(a_.tails.template slot<RowSums<T>>(tail));
    }
    entries_.close(slice * warp_size + warp_lane());
    return sums;
  }

 private:
  /// The most steps whose loads a thread has in flight together.
  static constexpr std::uint32_t ell_batch = 9;

  [[nodiscard]] __device__ __forceinline__ std::uint32_t place_in_row() const {
    return warp_lane() & static_cast<std::uint32_t>(a_.lanes() - 1);
  }

  [[nodiscard]] __device__ __forceinline__ static std::uint32_t word_of(const Place& place, int lane) {
    return __shfl_sync(whole_warp, place.word, lane);
  }

  [[nodiscard]] __device__ __forceinline__ std::uint32_t tail_of(const Place& place) const {
    return TailMarks{word_of(place, 3), word_of(place, 4)}.tail_of(warp_lane() >> a_.lane_bits);
  }

  /// An EllSlice that is safe to follow.
  struct Steps {
    std::uint32_t first;
    std::uint32_t sector;
    std::uint32_t count;
    std::uint32_t width;
  };

  [[nodiscard]] __device__ __forceinline__ Steps steps_of(const Place& place) const {
    const std::uint32_t first = word_of(place, 0);
    const std::uint32_t sector = word_of(place, 1);
    const std::uint32_t shape = word_of(place, 2);
    return {first, sector, a_.safe_steps(first, sector, shape & 0xFFFFU, shape >> 16), shape >> 16};
  }

  /// ELL is read once and in whole lines, so it should not push x out of the caches.
  template <std::unsigned_integral Delta>
  __device__ __forceinline__ void read_deltas(std::uint32_t (&delta)[ell_batch], std::uint32_t sector,
                                              std::uint32_t count) const {
    const Delta* first = reinterpret_cast<const Delta*>(a_.deltas + Size{sector} * warp_size) + warp_lane();
#pragma unroll
    for (std::uint32_t k = 0; k < ell_batch; ++k) {
      if (k < count) delta[k] = __ldcs(first + k * warp_size);
    }
  }

  /// What the lanes of a batch need to make their columns.
  struct Columns {
    std::uint32_t row;
    std::uint32_t bases;  ///< lane k has that of step k
    std::uint32_t padding;
    std::uint32_t delta[ell_batch];
  };

  /// `count` steps, up to `Most`. Each count has its own straight code: under predicates the compiler would
  /// break the batch up, and wait for memory several times.
  template <int Most>
  __device__ __forceinline__ void add_ell_batch(RowSums<T>& sums, const Columns& coded, const T* values,
                                                std::uint32_t count) {
    if (count >= Most) {
      Index column[Most];
      T value[Most];
#pragma unroll
      for (int k = 0; k < Most; ++k) value[k] = __ldcs(values + Size{k} * warp_size);
      __syncwarp();  // keeps the compiler from moving any of these loads behind the first use
#pragma unroll
      for (int k = 0; k < Most; ++k)
        column[k] = EllSlice::column(coded.row, __shfl_sync(whole_warp, coded.bases, k), coded.delta[k],
                                     coded.padding);
      entries_.add_batch(sums, column, value);
    } else if constexpr (Most > 1) {
      add_ell_batch<Most - 1>(sums, coded, values, count);
    }
  }

  __device__ __forceinline__ RowSums<T> sum_steps(std::uint32_t row, const Steps& steps) {
    const std::uint32_t width = steps.width;
    std::uint32_t step = steps.first;
    std::uint32_t sector = steps.sector;
    RowSums<T> sums;
#pragma unroll 1
    for (auto left = static_cast<int>(steps.count); left > 0;
         left -= ell_batch, step += ell_batch, sector += ell_batch * width) {
      const auto count = static_cast<std::uint32_t>(left);
      Columns coded;
      coded.row = row;
      coded.bases = bases_;
      coded.padding = EllSlice::padding(width);
#pragma unroll
      for (std::uint32_t& delta : coded.delta) delta = 0;
      if (width == 1) read_deltas<std::uint8_t>(coded.delta, sector, count);
      if (width == 2) read_deltas<std::uint16_t>(coded.delta, sector, count);
      if (width == 4) read_deltas<std::uint32_t>(coded.delta, sector, count);
      if (ell_batch + warp_lane() < count) bases_ = a_.bases[step + ell_batch + warp_lane()];
      add_ell_batch<ell_batch>(sums, coded, a_.ell_values + Size{step} * warp_size + warp_lane(), count);
    }
    return sums;
  }

  const SparseLayout<T>& a_;
  WarpEntries<T, Checked> entries_;
  std::uint32_t bases_ = 0;  ///< of the next batch
};

}  // namespace checkmat::detail
