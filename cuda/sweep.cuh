#pragma once

// The GPU's sweep over the heads of rows. A warp takes one slice at a time: 32 >> lane_bits rows, in either
// format. A slice's Place is read one slice ahead, and prefetch() is shown it before sums() is.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "warp_entries.cuh"

namespace checkmat::detail {

/// `PlainEll` is for a layout that has neither tails nor packed slices, and leaves their registers free.
template <Real T, Format F, bool Checked, bool PlainEll>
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
    if (lane < 3 ? F == Format::hyb : lane < 5 && has_tails()) {
      place.word = *(lane < 3 ? reinterpret_cast<const std::uint32_t*>(a_.ell + slice) + lane
                              : reinterpret_cast<const std::uint32_t*>(a_.tails.marks + slice) + (lane - 3));
    }
    if constexpr (F == Format::csr) {
      if (row(slice) < static_cast<std::uint32_t>(a_.rows)) place.span = a_.stored_span(row(slice));
    }
    return place;
  }

  /// It also makes the place safe to follow. Asking any earlier, or for the tails' entries, costs more than
  /// it saves: it pushes x out of the cache.
  __device__ __forceinline__ void prefetch(Place& place) {
    if (has_tails()) {
      if (const std::uint32_t tail = tail_of(place); tail < a_.tails.count)
        prefetch_line(&a_.tails.template slot<RowSums<T>>(tail));
    }
    if constexpr (F == Format::hyb) {
      const Steps steps = make_safe(place);
      const bool packed = steps.packed > 0;
      const std::uint32_t* const words = packed ? masks_of(steps) : a_.bases + steps.first;
      bases_ = warp_lane() < (packed ? steps.packed : steps.count) ? words[warp_lane()] : 0;
      if (warp_lane() >= steps.count) return;
      const T* values = a_.ell_values + Size{steps.first + warp_lane()} * warp_size;
      prefetch_line(values);
      if (sizeof(T) == 8 && warp_lane() * warp_size + warp_size / 2 < steps.entries)
        prefetch_line(values + warp_size / 2);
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

  /// The sums of this lane's row. The whole warp calls this together. It also prefetches the `next` slice,
  /// and runs load_row() where that delays it least.
  __device__ __forceinline__ RowSums<T> sums(std::uint32_t slice, const Place& place, Place& next,
                                             std::invocable auto&& load_row) {
    RowSums<T> sums;
    if constexpr (F == Format::hyb) {
      const Steps steps = steps_of(place);
      if (steps.packed > 0) {
        sums = sum_packed(row(slice), steps, [&] {
          load_row();
          prefetch(next);
        });
      } else {
        load_row();
        sums = sum_steps(row(slice), steps);
        prefetch(next);
      }
      sums = WarpEntries<T, Checked>::merge_row(sums, a_.lanes());
    } else {
      load_row();
      entries_.note(place.span.begin, place.span.end);
      sums = entries_.template sum_run<false>(a_.head(place.span), a_.lane_bits);
      prefetch(next);
    }
    entries_.note(place.word);
    if (has_tails()) {
      if (const std::uint32_t tail = tail_of(place); tail < a_.tails.count)
        sums.merge(a_.tails.template slot<RowSums<T>>(tail));
    }
    entries_.close(slice * warp_size + warp_lane());
    return sums;
  }

 private:
  /// The most steps whose loads a thread has in flight together.
  static constexpr std::uint32_t ell_batch = 9;
  static constexpr int packed_batch = 8;

  [[nodiscard]] __device__ __forceinline__ bool has_tails() const { return !PlainEll && a_.tails.count > 0; }

  [[nodiscard]] __device__ __forceinline__ std::uint32_t place_in_row() const {
    return warp_lane() & static_cast<std::uint32_t>(a_.lanes() - 1);
  }

  [[nodiscard]] __device__ __forceinline__ static std::uint32_t word_of(const Place& place, int lane) {
    return __shfl_sync(whole_warp, place.word, lane);
  }

  [[nodiscard]] __device__ __forceinline__ std::uint32_t tail_of(const Place& place) const {
    return TailMarks{word_of(place, 3), word_of(place, 4)}.tail_of(warp_lane() >> a_.lane_bits);
  }

  /// An EllSlice, in registers.
  struct Steps {
    std::uint32_t first;
    std::uint32_t sector;
    std::uint32_t count;
    std::uint32_t width;
    std::uint32_t entries;
    std::uint32_t packed;
  };

  [[nodiscard]] __device__ __forceinline__ Steps steps_of(const Place& place) const {
    const std::uint32_t first = word_of(place, 0);
    const std::uint32_t sector = word_of(place, 1);
    const std::uint32_t shape = word_of(place, 2);
    const std::uint32_t entries = shape & 0xFFFFU;
    return {first,
            sector,
            (entries + warp_size - 1) / warp_size,
            shape >> 16 & 0xFFU,
            entries,
            PlainEll ? 0 : shape >> 24};
  }

  /// A slice that reaches out of the arrays becomes an empty one, of a width that no digest expects.
  __device__ __forceinline__ Steps make_safe(Place& place) const {
    const Steps steps = steps_of(place);
    const bool safe = a_.holds(steps.first, steps.count, steps.sector,
                               steps.count * steps.width + EllSlice::mask_sectors(steps.packed)) &&
                      steps.packed <= steps.entries;
    if (safe) return steps;
    if (warp_lane() == 2) place.word = 0x00FF0000U;
    return {};
  }

  [[nodiscard]] __device__ __forceinline__ const std::uint32_t* masks_of(const Steps& steps) const {
    return reinterpret_cast<const std::uint32_t*>(a_.deltas +
                                                  Size{steps.sector + steps.count * steps.width} * warp_size);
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
      entries_.add_near_batch(sums, column, value);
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
      if (width == 1) {
        read_deltas<std::uint8_t>(coded.delta, sector, count);
      } else if (width == 2) {
        read_deltas<std::uint16_t>(coded.delta, sector, count);
      } else if (width == 4) {
        read_deltas<std::uint32_t>(coded.delta, sector, count);
      }
      if (ell_batch + warp_lane() < count) bases_ = a_.bases[step + ell_batch + warp_lane()];
      add_ell_batch<ell_batch>(sums, coded, a_.ell_values + Size{step} * warp_size + warp_lane(), count);
    }
    return sums;
  }

  /// Replaces each position with the delta there.
  template <std::unsigned_integral Delta>
  __device__ __forceinline__ static void read_packed(std::uint32_t (&at)[packed_batch],
                                                     const std::byte* deltas) {
#pragma unroll
    for (std::uint32_t& position : at) position = __ldcs(reinterpret_cast<const Delta*>(deltas) + position);
  }

  /// A lane that has no entry in a step reads its neighbour's, which costs nothing, and then drops it.
  /// `at_last` runs beside the last gathers: the wait for the masks would also wait for any earlier loads.
  __device__ __forceinline__ RowSums<T> sum_packed(std::uint32_t row, const Steps& steps,
                                                   std::invocable auto&& at_last) {
    const T* const values = held(a_.ell_values + Size{steps.first} * warp_size);
    const std::byte* const deltas = held(a_.deltas + Size{steps.sector} * warp_size);
    const std::uint32_t base = row + EllSlice::packed_base(steps.width);
    std::uint32_t step_begin = 0;
    RowSums<T> sums;
#pragma unroll 1
    for (std::uint32_t step = 0; step < steps.packed; step += packed_batch) {
      if (step % warp_size == 0) {
        if (step > 0) bases_ = step + warp_lane() < steps.packed ? masks_of(steps)[step + warp_lane()] : 0;
        entries_.note(bases_);
      }
      std::uint32_t delta[packed_batch];
      T value[packed_batch];
      std::uint32_t present = 0;
#pragma unroll
      for (int k = 0; k < packed_batch; ++k) {
        const std::uint32_t mask = __shfl_sync(whole_warp, bases_, static_cast<int>(step) + k);
        present |= (mask >> warp_lane() & 1U) << k;
        delta[k] = min(step_begin + EllSlice::rank_in(mask, warp_lane()), steps.entries - 1);
        step_begin += count_bits(mask);
        value[k] = __ldcs(values + delta[k]);
      }
      if (steps.width == 4) {
        read_packed<std::uint32_t>(delta, deltas);
      } else if (steps.width == 2) {
        read_packed<std::uint16_t>(delta, deltas);
      } else if (steps.width == 1) {
        read_packed<std::uint8_t>(delta, deltas);
      }
      __syncwarp();  // keeps the compiler from moving any of these loads behind the first use
      Index column[packed_batch];
#pragma unroll
      for (int k = 0; k < packed_batch; ++k) {
        column[k] = (present >> k & 1U) != 0 ? static_cast<Index>(base + delta[k]) : padding_column;
        value[k] = (present >> k & 1U) != 0 ? value[k] : T{0};
      }
      entries_.add_batch(sums, column, value, [&] {
        if (step + packed_batch >= steps.packed) at_last();
      });
    }
    return sums;
  }

  const SparseLayout<T>& a_;
  WarpEntries<T, Checked> entries_;
  std::uint32_t bases_ = 0;  ///< of the next batch; in a packed slice, its masks
};

}  // namespace checkmat::detail
