#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "gemm/judge.hpp"
#include "gemm/stage.cuh"
#include "gemm/warp_sums.cuh"

namespace checkmat::detail {

/// The TileWorker of a GPU block: eight warps of 32 × 32 elements each, fed through a ring of stages.
template <Precision P>
class BlockTiles {
 public:
  using Input = InputOf<P>;
  static constexpr bool samples = P == Precision::f64;

  /// `shared` has room for `stages` stages, 2 or 4.
  __device__ __forceinline__ BlockTiles(std::byte* shared, int stages) : shared_{shared}, stages_{stages} {}

  [[nodiscard]] __device__ __forceinline__ static Size rank() { return blockIdx.x; }
  [[nodiscard]] __device__ __forceinline__ static Size count() { return gridDim.x; }

  __device__ __forceinline__ void compute(const Problem& p, Place corner, Size begin, Size end, bool thorough) {
    // The warps of the first 64 rows, and those of the first 32 columns, lie on four different schedulers.
    const int warp = static_cast<int>(threadIdx.x) / warp_size;
    const int top = (warp + warp / 4 * 2) % 4 * 32;
    const int left = warp / 4 * 32;
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    first_ = {corner.row + top + lane / 4, corner.col + left + lane % 4 * 2, corner.batch};
    rows_ = static_cast<int>(least<Size>(p.m - first_.row, 32));
    cols_ = static_cast<int>(least<Size>(p.n - first_.col, 32));
    active_ = corner.row + top < p.m && corner.col + left < p.n;
    sums_ = {};

    const Rows a{p.a.from({corner.row, 0, corner.batch}), p.m - corner.row};
    const Cols b{p.b.from({0, corner.col, corner.batch}).transposed(), p.n - corner.col};
    const int chunks = static_cast<int>(divide_up(end - begin, depth));
    __syncthreads();
#pragma unroll 1
    for (int chunk = 1 - stages_; chunk < chunks; ++chunk) {
      if (chunk >= 0) await_stage();
      if (const int ahead = chunk + stages_ - 1; ahead < chunks) {
        const Size first = begin + Size{ahead} * depth;
        a.fetch(stage(ahead, 0), first, end - first);
        b.fetch(stage(ahead, tile_rows), first, end - first);
      }
      asm volatile("cp.async.commit_group;");
      if (chunk < 0 || !active_) continue;
#pragma unroll
      for (int term = 0; term < depth; term += Real<Input> ? 8 : 16) {
        const Input* rows = stage(chunk, 0);
        const Input* cols = stage(chunk, tile_rows);
        const decltype(a.fragment(rows, 0, 0)) x[2]{a.fragment(rows, top, term), a.fragment(rows, top + 16, term)};
        const decltype(a.fragment(rows, 0, 0)) y[2]{b.fragment(cols, left, term), b.fragment(cols, left + 16, term)};
        sums_.add(x, y, thorough || chunk % 16 == 0);
      }
      sums_.end_chunk();
    }
  }

  __device__ __forceinline__ void for_each(std::invocable<Place, Dot<Scalar<Input>>> auto&& body) const {
#pragma unroll
    for (int e = 0; e < 32; ++e) {
      if (exists(e)) body(place(e), sums_.dot(e));
    }
  }

  __device__ __forceinline__ bool screen(const Judge<Input>& judge) {
    refused_ = 0;
    std::uint32_t finite = 0;
    if (exists(0)) {
      // Loads go out 16 at a time. An element beyond the edge stands in for the first, to keep them free of
      // branches.
#pragma unroll
      for (int from = 0; from < 32; from += 16) {
        typename Judge<Input>::Seen seen[16];
#pragma unroll
        for (int e = 0; e < 16; ++e) seen[e] = judge.look(exists(from + e) ? place(from + e) : first_);
#pragma unroll
        for (int e = from; e < from + 16; ++e) {
          const bool accepted = judge.accepts(seen[e - from], sums_.dot(e));
          refused_ |= (exists(e) && !accepted ? 1U : 0U) << e;
          if constexpr (samples) finite |= (is_finite(sums_.dot(e).sum) ? 1U : 0U) << e;
        }
      }
    }
    return samples && __syncthreads_or(static_cast<int>((refused_ & finite) != 0)) != 0;
  }

  __device__ __forceinline__ void for_each_refused(std::invocable<Place, Dot<Scalar<Input>>> auto&& body) const {
    if (refused_ == 0) return;
    Dot<Scalar<Input>> dots[32];  // in local memory, so that the loop need not be unrolled
#pragma unroll
    for (int e = 0; e < 32; ++e) dots[e] = sums_.dot(e);
#pragma unroll 1
    for (int e = 0; e < 32; ++e) {
      if ((refused_ >> e & 1U) != 0) body(place(e), dots[e]);
    }
  }

 private:
  using Rows = Stage<Input, tile_rows>;
  using Cols = Stage<Input, tile_cols>;
  using Sums = WarpSums<P>;
  static constexpr int depth = Rows::depth;

  [[nodiscard]] __device__ __forceinline__ Input* stage(int chunk, int line) const {
    const int offset = (chunk & (stages_ - 1)) * stage_bytes + line * staged_line_bytes;
    return reinterpret_cast<Input*>(shared_ + offset);
  }

  /// Waits for the oldest stage, and for all warps to be done with the one before it.
  __device__ __forceinline__ void await_stage() const {
    if (stages_ == 4) {
      asm volatile("cp.async.wait_group 2;" ::: "memory");
    } else {
      asm volatile("cp.async.wait_group 0;" ::: "memory");
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ __forceinline__ bool exists(int e) const {
    return Sums::row(e) < rows_ && Sums::col(e) < cols_;
  }

  [[nodiscard]] __device__ __forceinline__ Place place(int e) const {
    return {first_.row + Sums::row(e), first_.col + Sums::col(e), first_.batch};
  }

  std::byte* shared_;
  int stages_;
  Sums sums_;
  Place first_;   ///< of this thread's elements
  int rows_ = 0;  ///< from there to the edge of the matrix
  int cols_ = 0;
  bool active_ = false;
  std::uint32_t refused_ = 0;
};

/// Stands in where there are no such tensor cores, and Settle goes by elements.
template <Element T>
struct NoTiles {
  using Input = T;
  static constexpr bool samples = false;

  [[nodiscard]] __device__ static Size rank() { return 0; }
  [[nodiscard]] __device__ static Size count() { return 1; }
  __device__ static void compute(const Problem&, Place, Size, Size, bool) {}
  __device__ static void for_each(std::invocable<Place, Dot<Scalar<T>>> auto&&) {}
  __device__ static bool screen(const Judge<T>&) { return false; }
  __device__ static void for_each_refused(std::invocable<Place, Dot<Scalar<T>>> auto&&) {}
};

}  // namespace checkmat::detail
