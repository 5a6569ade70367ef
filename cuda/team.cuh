#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <checkmat/core/detail/team.hpp>

#include "reduce.cuh"
#include "sweep.cuh"
#include "tail_sweep.cuh"

namespace checkmat::detail {

/// The Team of one cooperative grid. Loops are dealt out round-robin, so the whole grid moves through memory
/// together and shares what it gathers in the second-level cache.
class GridTeam {
 public:
  __device__ __forceinline__ explicit GridTeam(std::byte* tallies) : tallies_{tallies} {}

  [[nodiscard]] __device__ __forceinline__ static bool leader() { return rank() == 0; }

  __device__ __forceinline__ static void sync() { sync_grid(); }

  /// A thread's own terms, and then those of reduce_grid().
  [[nodiscard]] __device__ __forceinline__ static double longest_chain(Size n) {
    return __fdividef(static_cast<float>(n), static_cast<float>(size())) + 48;
  }

  template <Tally T>
  __device__ __forceinline__ T reduce(const T& mine) {
    second_set_ = !second_set_;
    return reduce_grid(
        mine, reinterpret_cast<std::uint64_t*>(tallies_ + (second_set_ ? gridDim.x * max_tally_bytes : 0)));
  }

  __device__ __forceinline__ static void for_each(Size n, std::invocable<Size> auto&& body) {
#pragma unroll 1
    for (Size i = rank(); i < n; i += size()) body(i);
  }

  template <Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, std::invoke_result_t<Load, Index>> Apply>
  __device__ __forceinline__ static void stream(Index length, Sums& tally, Load&& load, Apply&& apply) {
    stream_in_order<false>(length, tally, load, apply);
  }

  template <Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, std::invoke_result_t<Load, Index>> Apply>
  __device__ __forceinline__ static void stream_back(Index length, Sums& tally, Load&& load, Apply&& apply) {
    stream_in_order<true>(length, tally, load, apply);
  }

  template <Format F, bool Checked, Real T, Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, RowSums<T>, std::invoke_result_t<Load, Index>> Finish>
  __device__ __forceinline__ static Digest sweep(const SparseLayout<T>& a, const T* x, Sums& tally,
                                                 Load&& load, Finish&& finish) {
    if constexpr (F == Format::hyb) {
      if (a.plain_ell()) return sweep_slices<F, Checked, true>(a, x, tally, load, finish);
    }
    return sweep_slices<F, Checked, false>(a, x, tally, load, finish);
  }

  __device__ __forceinline__ static std::uint64_t atomic_add(std::uint64_t* address, std::uint64_t value) {
    return atomicAdd(reinterpret_cast<unsigned long long*>(address), value);
  }

  __device__ __forceinline__ static std::uint64_t atomic_max(std::uint64_t* address, std::uint64_t value) {
    return atomicMax(reinterpret_cast<unsigned long long*>(address), value);
  }

  /// Thousands of threads may come with the same word, and their atomic operations would wait in line. So one
  /// lane speaks for its like, and only if it has to.
  [[nodiscard]] __device__ __forceinline__ static bool raise(std::uint64_t* address, std::uint64_t value) {
    const unsigned like = __match_any_sync(__activemask(), reinterpret_cast<unsigned long long>(address));
    return (like & ((1U << warp_lane()) - 1)) == 0 &&
           *static_cast<const volatile std::uint64_t*>(address) < value && atomic_max(address, value) < value;
  }

 private:
  template <Format F, bool Checked, bool PlainEll, Real T, Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, RowSums<T>, std::invoke_result_t<Load, Index>> Finish>
  __device__ __forceinline__ static Digest sweep_slices(const SparseLayout<T>& a, const T* x, Sums& tally,
                                                        Load&& load, Finish&& finish) {
    const auto slices = static_cast<std::uint32_t>(a.slices());
    std::uint32_t warps = size() / warp_size;
    std::uint32_t slice = rank() / warp_size;
    Digest share = 0;
    if (!PlainEll && a.tails.count > 0) {
      share = TailSweep<T, Checked>{a, x}.run(slice, warps);
      // Heavy rows often recur at powers of two, and an even stride would give them all to the same warps.
      if (slices > warps) warps = (warps - 1) | 1U;
      if (slice >= warps) slice = slices;
    }

    WarpSweep<T, F, Checked, PlainEll> warp{a, x, share};
    using Place = typename WarpSweep<T, F, Checked, PlainEll>::Place;
    Place place = slice < slices ? warp.read_place(slice) : Place{};
    warp.prefetch(place);
#pragma unroll 1
    for (; slice < slices; slice += warps) {
      const std::uint32_t row = warp.row(slice);
      const bool owner = warp.owns(row);
      Place next = slice + warps < slices ? warp.read_place(slice + warps) : Place{};
      std::invoke_result_t<Load, Index> loaded{};
      const RowSums<T> sums = warp.sums(slice, place, next, [&] {
        if (owner) loaded = load(static_cast<Index>(row));
      });
      if (owner) finish(tally, static_cast<Index>(row), sums, loaded);
      place = next;
    }
    return warp.digest();
  }

  template <bool Backwards, Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, std::invoke_result_t<Load, Index>> Apply>
  __device__ __forceinline__ static void stream_in_order(Index length, Sums& tally, Load&& load,
                                                         Apply&& apply) {
    constexpr unsigned batch = sizeof(std::invoke_result_t<Load, Index>) <= 24 ? 4 : 3;
    const auto n = static_cast<std::uint32_t>(length);
    const std::uint32_t last = (n - 1) | (warp_size - 1U);  // so that a warp still reads whole lines
    // An element before the first wraps round to one past the end.
    const auto element = [&](std::uint32_t turn) { return Backwards ? last - turn : turn; };
#pragma unroll 1
    for (std::uint32_t first = rank(); n > 0 && first <= last; first += batch * size()) {
      std::invoke_result_t<Load, Index> loaded[batch]{};
#pragma unroll
      for (unsigned k = 0; k < batch; ++k) {
        if (const std::uint32_t i = element(first + k * size()); i < n)
          loaded[k] = load(static_cast<Index>(i));
      }
#pragma unroll
      for (unsigned k = 0; k < batch; ++k) {
        if (const std::uint32_t i = element(first + k * size()); i < n)
          apply(tally, static_cast<Index>(i), loaded[k]);
      }
    }
  }

  [[nodiscard]] __device__ __forceinline__ static std::uint32_t rank() {
    return blockIdx.x * blockDim.x + threadIdx.x;
  }
  [[nodiscard]] __device__ __forceinline__ static std::uint32_t size() { return gridDim.x * blockDim.x; }

  std::byte* tallies_;
  bool second_set_ = false;
};

}  // namespace checkmat::detail
