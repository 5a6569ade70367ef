#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include <checkmat/core/detail/team.hpp>

#include "backend/cpu_sweep.hpp"

namespace checkmat::detail {

/// The Team of one OpenMP parallel region. Each thread takes one contiguous part of a loop.
class CpuTeam {
 public:
  CpuTeam(int rank, int size, std::byte* tallies) : rank_{rank}, size_{size}, tallies_{tallies} {}

  [[nodiscard]] Size rank() const { return rank_; }
  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] bool leader() const { return rank_ == 0; }

  void sync() const {
    if (size_ == 1) return;
#ifdef _OPENMP
#pragma omp barrier
#endif
  }

  [[nodiscard]] double longest_chain(Size n) const {
    return static_cast<double>(least(n, block) + divide_up(n, block) + size_ + 2);
  }

  template <Tally T>
  T reduce(const T& mine) {
    static_assert(sizeof(T) <= max_tally_bytes);
    if (size_ == 1) return mine;
    second_set_ = !second_set_;
    std::byte* set = tallies_ + (second_set_ ? size_ * max_tally_bytes : 0);
    std::memcpy(set + rank_ * max_tally_bytes, &mine, sizeof(T));
    sync();
    T total;
    for (Size k = 0; k < size_; ++k) {
      T part;
      std::memcpy(&part, set + k * max_tally_bytes, sizeof(T));
      total.merge(part);
    }
    return total;
  }

  void for_each(Size n, std::invocable<Size> auto&& body) const {
    for (Size i = n * rank_ / size_, end = n * (rank_ + 1) / size_; i < end; ++i) body(i);
  }

  template <Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, std::invoke_result_t<Load, Index>> Apply>
  void stream(Index n, Sums& tally, Load&& load, Apply&& apply) const {
    in_blocks(n, block, tally,
              [&](Sums& part, Size i) { apply(part, static_cast<Index>(i), load(static_cast<Index>(i))); });
  }

  /// A thread stays in its own part, which its own caches hold.
  template <Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, std::invoke_result_t<Load, Index>> Apply>
  void stream_back(Index n, Sums& tally, Load&& load, Apply&& apply) const {
    stream(n, tally, load, apply);
  }

  template <Format F, bool Checked, Real T, Tally Sums, std::invocable<Index> Load,
            std::invocable<Sums&, Index, RowSums<T>, std::invoke_result_t<Load, Index>> Finish>
  Digest sweep(const SparseLayout<T>& a, const T* x, Sums& tally, Load&& load, Finish&& finish) const {
    CpuSweep<T, Checked> kernel{a, x};
    if (a.tails.count > 0) sum_tails(a.tails, kernel);
    if constexpr (F == Format::csr) {
      stream(a.rows, tally, load, [&](Sums& part, Index row, const auto& loaded) {
        finish(part, row, kernel.csr_row(row), loaded);
      });
    } else {
      in_blocks(a.slices(), block / slice_lanes, tally, [&](Sums& part, Size slice) {
        const auto sums = kernel.hyb_slice(slice);
        const Size first = slice * slice_lanes;
        for (auto row = static_cast<Index>(first); row < least<Size>(first + slice_lanes, a.rows); ++row) {
          finish(part, row, sums[static_cast<std::size_t>(row - first)], load(row));
        }
      });
    }
    return kernel.digest();
  }

  // NOLINTNEXTLINE(modernize-use-nodiscard): most callers need no old value
  std::uint64_t atomic_add(std::uint64_t* address, std::uint64_t value) const {
    if (size_ == 1) return std::exchange(*address, *address + value);
    return std::atomic_ref{*address}.fetch_add(value, std::memory_order_relaxed);
  }

  template <std::unsigned_integral U>
  static U atomic_max(U* address, std::type_identity_t<U> value) {
    const std::atomic_ref word{*address};
    U seen = word.load(std::memory_order_relaxed);
    while (seen < value && !word.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
    }
    return seen;
  }

  [[nodiscard]] static bool raise(std::uint64_t* address, std::uint64_t value) {
    return atomic_max(address, value) < value;
  }

 private:
  /// Terms are summed in blocks of this many, which keeps the rounding of a long sum small.
  static constexpr Size block = 1024;

  /// The pieces are sorted by length, so they are dealt out in turn.
  template <Real T, bool Checked>
  void sum_tails(const Tails& tails, CpuSweep<T, Checked>& kernel) const {
    constexpr Size hand = 16;
    const Size pieces = tails.bins.all_pieces();
    for (Size first = rank_ * hand; first < pieces; first += size_ * hand) {
      for (Size k = first; k < least(first + hand, pieces); ++k) kernel.sum_piece(k);
    }
    sync();
    if (tails.split_count == 0) return;
    for_each(tails.split_count, [&](Size k) { kernel.join_parts(k); });
    sync();
  }

  template <Tally Sums>
  void in_blocks(Size n, Size length, Sums& tally, std::invocable<Sums&, Size> auto&& body) const {
    for (Size first = n * rank_ / size_, end = n * (rank_ + 1) / size_; first < end; first += length) {
      Sums part;
      for (Size i = first; i < least(first + length, end); ++i) body(part, i);
      tally.merge(part);
    }
  }

  Size rank_;
  Size size_;
  std::byte* tallies_;
  bool second_set_ = false;
};

}  // namespace checkmat::detail
