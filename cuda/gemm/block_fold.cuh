#pragma once

// One pass over a matrix at the speed of memory. Each thread sums a few rows of one group; the warps of a
// block take the group's columns in turn, and their sums meet in shared memory.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "gemm/fold.hpp"
#include "shuffle.cuh"

namespace checkmat::detail {

inline constexpr int fold_warps = 8;
inline constexpr int fold_threads = fold_warps * warp_size;

template <Element T, int Count>
struct alignas(Count * sizeof(T) < 16 ? Count * sizeof(T) : 16) Pack {
  T element[Count];
};

template <Element T, bool Vector>
inline constexpr int rows_of_thread = Vector ? 16 / sizeof(T) : 8;

/// A block of a column-major matrix takes one group, with its rows across the lanes: neighbours in a vector,
/// or else 32 apart. A block of a row-major matrix takes a few rows, with a lane for each group.
template <Element T, bool Vector>
class BlockFold {
 public:
  using S = Scalar<T>;
  static constexpr int rows = rows_of_thread<T, Vector>;

  /// `line` counts the groups that blocks take, then the panels, then the matrices.
  __device__ __forceinline__ BlockFold(const Fold& fold, unsigned strip, unsigned line)
      : f_{fold}, along_{!Vector && fold.x.by_rows}, strip_{strip}, line_{line} {
    const auto panels = static_cast<unsigned>(f_.panels.count);
    const unsigned rest = along_ ? line : line / Panels::groups;
    first_row_ = Size{strip} * (along_ ? rows : rows * warp_size);
    group_ = along_ ? 0 : static_cast<int>(line % Panels::groups);
    panel_ = rest % panels;
    batch_ = rest / panels;
  }

  template <bool Copies>
  __device__ __forceinline__ void run() {
    const Totals totals = sum<Copies>();
    const S wanted = wanted_scale(totals);
    if (wanted == 1) finish(totals.sum, sqrt(totals.squares));
    if (__syncthreads_or(static_cast<int>(wanted != 1)) != 0) run_passes(f_, strip_, line_, 1, wanted);
  }

  /// Does `count` strips again, if any of their columns is lifted.
  __device__ __forceinline__ void repeat(unsigned count) const {
    if (all_plain(f_.weights<S>(batch_))) return;
    for (unsigned strip = strip_; strip < strip_ + count; ++strip) run_passes(f_, strip, line_, 0, 1);
  }

 private:
  static constexpr int warps = fold_warps;
  static constexpr int step = warps * Panels::groups;  ///< from one of a thread's columns to the next

  struct Totals {
    S sum = 0;
    S squares = 0;
  };

  /// Pass 0 is the plain one. Where its squares leave the range, pass 1 scales them down and pass 2 up.
  __device__ __noinline__ static void run_passes(const Fold& fold, unsigned strip, unsigned line, int pass,
                                                 S wanted) {
#pragma unroll 1
    for (; pass < 3; ++pass) {
      BlockFold block{fold, strip, line};
      block.scale_ = pass == 0 ? 1 : pass == 1 ? 1 / far_scale<S> : far_scale<S>;
      if (__syncthreads_or(static_cast<int>(wanted == block.scale_)) == 0) continue;
      const Totals totals = block.sum<false>();
      if (pass == 0) wanted = block.wanted_scale(totals);
      if (wanted == block.scale_) block.finish(totals.sum, sqrt(totals.squares) / wanted);
    }
  }

  [[nodiscard]] __device__ __forceinline__ S wanted_scale(const Totals& totals) const {
    return finishes() ? f_.scale_for(totals.sum, totals.squares) : 1;
  }

  template <bool Copies>
  __device__ __forceinline__ Totals sum() {
    const Place first{row(lane(), 0), f_.panels.begin(panel_) + Size{warp()} * Panels::groups + group(lane()),
                      batch_};
    const bool idle = group(lane()) >= Panels::groups || first.col >= f_.panels.end(panel_);
    const int steps = idle ? 0 : static_cast<int>(f_.panels.end(panel_) - first.col + step - 1) / step;
    if constexpr (Vector) {
      sum_vectors<Copies>(f_.weights<S>(batch_), first, steps);
    } else {
      sum_elements(f_.weights<S>(batch_), first, steps);
    }
    __syncwarp();
    if constexpr (Copies) {
      if (f_.digest != nullptr) add_from_warp(f_.digest, digest_);
    }
    return gather();
  }

  /// Each checksum of the block is finished by one thread: that of row own_row() of the lane owner().
  [[nodiscard]] __device__ __forceinline__ int owner() const {
    return Vector || along_ ? static_cast<int>(threadIdx.x) / rows : lane();
  }

  [[nodiscard]] __device__ __forceinline__ int own_row() const {
    return Vector || along_ ? static_cast<int>(threadIdx.x) % rows : warp();
  }

  [[nodiscard]] __device__ __forceinline__ bool finishes() const {
    return owner() < warp_size && row(owner(), own_row()) < f_.rows && group(owner()) < Panels::groups;
  }

  __device__ __forceinline__ void finish(S sum, S norm) const {
    if (!finishes()) return;
    f_.finish<T>({row(owner(), own_row()), Size{panel_} * Panels::groups + group(owner()), batch_}, sum,
                 norm);
  }

  [[nodiscard]] __device__ __forceinline__ static int lane() {
    return static_cast<int>(threadIdx.x) % warp_size;
  }
  [[nodiscard]] __device__ __forceinline__ static int warp() {
    return static_cast<int>(threadIdx.x) / warp_size;
  }
  [[nodiscard]] __device__ __forceinline__ int group(int lane) const { return along_ ? lane : group_; }
  [[nodiscard]] __device__ __forceinline__ int row_gap() const { return Vector || along_ ? 1 : warp_size; }

  [[nodiscard]] __device__ __forceinline__ Size row(int lane, int r) const {
    return first_row_ + (along_ ? 0 : Vector ? lane * rows : lane) + r * row_gap();
  }

  [[nodiscard]] __device__ __forceinline__ bool all_plain(const Weights<S>& weights) const {
    const int gap = along_ ? 1 : Panels::groups;
    bool plain = true;
    for (Size col = f_.panels.begin(panel_) + group_ + Size{threadIdx.x} * gap; col < f_.panels.end(panel_);
         col += Size{fold_threads} * gap) {
      plain = weights.is_plain(col) && plain;
    }
    return __syncthreads_and(static_cast<int>(plain)) != 0;
  }

  /// The warp shares its columns, of which there are fewer than lanes, so lane s looks after that of step s.
  template <bool Copies>
  __device__ __forceinline__ void sum_vectors(const Weights<S>& weights, Place first, int steps) {
    constexpr int burst = Copies ? 3 : 6;  // loads in flight
    const Size own_col = first.col + Size{lane()} * step;
    const int lift = lane() < steps && !f_.measures ? weights.lift(own_col) : 0;
    const S weight = f_.measures ? Weights<S>::plain(own_col) : weights.lifted(own_col, lift);
    std::uint32_t own_peak = 0;

    const bool inside = first.row < f_.rows;
    const auto* from = reinterpret_cast<const uint4*>(f_.x.at<T>(first));
    const Size stride = f_.x.leading / rows * step;
#pragma unroll 1
    for (int done = 0; done < steps; done += burst) {
      uint4 loaded[burst]{};
#pragma unroll
      for (int k = 0; k < burst; ++k, from += stride) {
        if (inside && done + k < steps) loaded[k] = __ldcg(from);
      }
#pragma unroll
      for (int k = 0; k < burst; ++k) {
        if (done + k >= steps) break;
        Pack<T, rows> pack;
        std::memcpy(&pack, &loaded[k], sizeof(pack));
        const std::uint32_t peak = warp_max(add(pack, __shfl_sync(whole_warp, weight, done + k)));
        if (lane() == done + k) own_peak = peak;
        if (Copies && inside) copy(pack, {first.row, first.col + Size{done + k} * step, batch_});
      }
    }
    note(own_col, own_peak, lift, true);
  }

  __device__ __forceinline__ void sum_elements(const Weights<S>& weights, Place first, int steps) {
    constexpr int burst = 3;
    const T* from = f_.x.at<T>(first);
    const Size gap = along_ ? f_.x.leading : warp_size;
    const int left = static_cast<int>(f_.rows - first.row);
#pragma unroll 1
    for (int done = 0; done < steps; done += burst) {
      Pack<T, rows> packs[burst]{};
      int lifts[burst]{};
#pragma unroll
      for (int k = 0; k < burst; ++k, from += step * f_.x.col_step()) {
#pragma unroll
        for (int r = 0; r < rows; ++r) {
          if (done + k < steps && r * row_gap() < left) packs[k].element[r] = from[r * gap];
        }
        if (done + k < steps && !f_.measures) lifts[k] = weights.lift(first.col + Size{done + k} * step);
      }
#pragma unroll
      for (int k = 0; k < burst; ++k) {
        if (done + k >= steps) break;
        const Size col = first.col + Size{done + k} * step;
        const std::uint32_t peak =
            add(packs[k], f_.measures ? Weights<S>::plain(col) : weights.lifted(col, lifts[k]));
        note(col, along_ ? peak : warp_max(peak), lifts[k], along_ || lane() == 0);
      }
    }
  }

  /// Returns the largest size_word().
  __device__ __forceinline__ std::uint32_t add(const Pack<T, rows>& pack, S weight) {
    const S scaled = weight * scale_;
    float peak = 0;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const auto x = static_cast<S>(pack.element[r]);
      sums_[r] = fma(weight, x, sums_[r]);
      // Below 2⁻¹⁴, FP16 rounds no more finely.
      const S term = scaled * (std::same_as<T, Half> ? fmax(fabs(x), S{0x1p-14}) : x);
      squares_[r] = fma(term, term, squares_[r]);
      peak = fmaxf(peak, fabsf(leading_word(x)));
    }
    return to_bits(peak);
  }

  __device__ __forceinline__ void note(Size col, std::uint32_t peak, int lift, bool publishes) {
    if (peak == 0) return;

    const std::uint32_t level = level_of<S>(peak);
    top_ = max(top_, peak);
    lifted_level_ = max(lifted_level_, level + static_cast<std::uint32_t>(lift));
    if (f_.measures && publishes) atomicMax(f_.levels.of(f_.matrix, batch_) + col, level);
  }

  __device__ __forceinline__ void copy(const Pack<T, rows>& pack, Place place) {
    if (f_.digest != nullptr) {
      *reinterpret_cast<Pack<T, rows>*>(f_.copy.at<T>(place)) = pack;
      uint4 words;
      asm volatile("ld.global.cg.v4.u32 {%0,%1,%2,%3}, [%4];"
                   : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                   : "l"(f_.x.at<T>(place)));
      using Bits = std::conditional_t<sizeof(T) == 2, std::uint16_t, detail::Bits<S>>;
      Bits again[rows];
      std::memcpy(again, &words, sizeof(again));
#pragma unroll
      for (int r = 0; r < rows; ++r) digest_ += digest_share(f_.copy.offset(place) + r, again[r]);
    } else if constexpr (std::same_as<T, float>) {
      if (f_.copy.storage == Storage::f16) {
        store_rounded<Half>(pack, place);
      } else {
        store_rounded<BFloat16>(pack, place);
      }
    }
  }

  template <Element Narrow>
  __device__ __forceinline__ void store_rounded(const Pack<T, rows>& pack, Place place) const {
    Pack<Narrow, rows> rounded;
#pragma unroll
    for (int r = 0; r < rows; ++r) rounded.element[r] = Narrow{pack.element[r]};
    *reinterpret_cast<Pack<Narrow, rows>*>(f_.copy.at<Narrow>(place)) = rounded;
  }

  /// Publishes the levels, and returns the block's totals for this thread's checksum.
  __device__ __forceinline__ Totals gather() {
    __shared__ S sums[warps][rows][warp_size + 1];
    __shared__ S squares[warps][rows][warp_size + 1];
    __shared__ std::uint32_t levels[2][warps];
    const std::uint32_t top = warp_max(top_);
#pragma unroll
    for (int k = 0; k < rows; ++k) {
      sums[warp()][k][lane()] = top >= f_.overflow_word ? std::numeric_limits<S>::quiet_NaN() : sums_[k];
      squares[warp()][k][lane()] = squares_[k];
    }
    const std::uint32_t lifted = warp_max(lifted_level_);
    if (lane() < 2) levels[lane()][warp()] = lane() == 0 ? level_of<S>(top) : lifted;

    __syncthreads();

    if (const unsigned k = fold_threads - 1 - threadIdx.x; k < (f_.measures ? 1 : 2) && !f_.repeats()) {
      std::uint32_t level = 0;
      for (const std::uint32_t part : levels[k]) level = max(level, part);
      atomicMax(f_.levels.of(f_.matrix, batch_) + (f_.measures ? f_.panels.cols : k), level);
    }
    Totals totals;
#pragma unroll
    for (int w = 0; w < warps; ++w) {
      totals.sum += sums[w][own_row()][owner() % warp_size];
      totals.squares += squares[w][own_row()][owner() % warp_size];
    }
    return totals;
  }

  const Fold& f_;
  bool along_;
  unsigned strip_;
  unsigned line_;
  Size first_row_ = 0;
  int group_ = 0;
  unsigned panel_ = 0;
  unsigned batch_ = 0;
  S scale_ = 1;  ///< of the terms that are squared
  S sums_[rows]{};
  S squares_[rows]{};
  std::uint32_t top_ = 0;  ///< the largest size_word()
  std::uint32_t lifted_level_ = 0;
  Digest digest_ = 0;
};

}  // namespace checkmat::detail
