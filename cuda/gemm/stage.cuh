#pragma once

#include <cstddef>
#include <cstdint>

#include "gemm/code.hpp"
#include "gemm/mma.cuh"
#include "limits.hpp"

namespace checkmat::detail {

inline constexpr int tile_threads = 256;

/// A stage holds 128 bytes of the depth of each line, and up to 32 of padding against bank conflicts.
inline constexpr int staged_line_bytes = 160;
inline constexpr int stage_bytes = (tile_rows + tile_cols) * staged_line_bytes;

/// Brings `Lines` rows of A, or columns of B, into shared memory in the layout that they have, and from there
/// into fragments. What lies beyond the matrix becomes zero.
template <Element T, int Lines>
class Stage {
 public:
  static constexpr int depth = 128 / sizeof(T);

  /// `x` has the lines as its rows, and starts at the first.
  __device__ __forceinline__ Stage(const Strided& x, Size lines)
      : source_{reinterpret_cast<const T*>(x.data)},
        leading_{x.leading},
        lines_{static_cast<int>(least<Size>(lines, Lines))},
        deep_{x.by_rows},
        aligned_{x.aligned()},
        pitch_{x.by_rows ? depth + (sizeof(T) == 2 ? 8 : 4) : Lines + (sizeof(T) == 8 ? 4 : 8)} {}

  /// Starts to copy the terms from `first` on, of which `left` exist.
  __device__ __forceinline__ void fetch(T* stage, Size first, Size left) const {
    const int terms = static_cast<int>(least<Size>(left, depth));
    const int thread = static_cast<int>(threadIdx.x);
    constexpr int across = Lines / piece;
    const int inner = (deep_ ? thread % 8 : thread % across) * piece;
    const int outer = deep_ ? thread / 8 : thread / across;
    const int step = deep_ ? tile_threads / 8 : tile_threads / across;
    const int count = greatest(least((deep_ ? terms : lines_) - inner, piece), 0);
    const T* from = source_ + (deep_ ? first : first * leading_) + outer * leading_ + inner;
#pragma unroll
    for (int k = 0; k < Lines * 8 / tile_threads; ++k) {
      const bool inside = outer + k * step < (deep_ ? lines_ : terms) && count > 0;
      copy_piece(stage + (outer + k * step) * pitch_ + inner, inside ? from + k * step * leading_ : source_,
                 inside ? count : 0);
    }
  }

  /// The fragment of 16 lines from `line` on, and the terms from `term` on.
  [[nodiscard]] __device__ __forceinline__ auto fragment(const T* stage, int line, int term) const {
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    if constexpr (Real<T>) {
      const int line_step = deep_ ? pitch_ : 1;
      const int term_step = deep_ ? 1 : pitch_;
      const T* at = stage + (line + lane / 4) * line_step + (term + lane % 4) * term_step;
      return Fragment<T>{{at[0], at[8 * line_step], at[4 * term_step], at[8 * line_step + 4 * term_step]}};
    } else {
      line += lane / 8 % 2 * 8;
      term += lane / 16 * 8;
      Fragment<std::uint32_t> f{};
      if (deep_) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(f.r[0]), "=r"(f.r[1]), "=r"(f.r[2]), "=r"(f.r[3])
                     : "r"(address_of(stage + (line + lane % 8) * pitch_ + term)));
      } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(f.r[0]), "=r"(f.r[1]), "=r"(f.r[2]), "=r"(f.r[3])
                     : "r"(address_of(stage + (term + lane % 8) * pitch_ + line)));
      }
      return f;
    }
  }

 private:
  static constexpr int piece = 16 / sizeof(T);

  [[nodiscard]] __device__ __forceinline__ static std::uint32_t address_of(const T* shared) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));
  }

  __device__ __forceinline__ void copy_piece(T* to, const T* from, int count) const {
    constexpr int bytes = sizeof(T);
    if (aligned_) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address_of(to)), "l"(from),
                   "r"(count * bytes));
    } else if constexpr (Real<T>) {
#pragma unroll
      for (int e = 0; e < piece; ++e) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address_of(to + e)),
                     "l"(e < count ? from + e : from), "n"(bytes), "r"(e < count ? bytes : 0));
      }
    } else {
      struct alignas(16) Piece {
        T element[piece];
      } loaded;
#pragma unroll
      for (int e = 0; e < piece; ++e) loaded.element[e] = e < count ? from[e] : T{};
      *reinterpret_cast<Piece*>(to) = loaded;
    }
  }

  const T* source_;
  Size leading_;
  int lines_;
  bool deep_;  ///< the terms of a line are neighbours in memory
  bool aligned_;
  int pitch_;
};

}  // namespace checkmat::detail
