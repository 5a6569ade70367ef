#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gemm/code.hpp"
#include "gemm/mma.cuh"
#include "limits.hpp"

namespace checkmat::detail {

inline constexpr int tile_threads = 256;

/// Brings `Bytes` at a time of `Lines` rows of A, or columns of B, into shared memory in the layout that they
/// have, and from there into fragments. What lies beyond the matrix becomes zero.
template <Element T, int Lines, int Bytes>
class Stage {
 public:
  static constexpr int depth = Bytes / sizeof(T);
  static constexpr int step_terms = Real<T> ? 8 : 16;  ///< of a fragment

  using Operand = Fragment<std::conditional_t<Real<T>, T, std::uint32_t>>;

  /// `x` has the lines as its rows, and starts at the first term of the first.
  __device__ __forceinline__ Stage(const Strided& x, int lines)
      : leading_{static_cast<int>(x.leading)},
        lines_{lines},
        deep_{x.by_rows},
        aligned_{x.aligned()},
        pitch_{pitch_of(x.by_rows)},
        from_{reinterpret_cast<const T*>(x.data) + Size{outer()} * leading_ + inner()},
        from_step_{Size{step()} * leading_},
        own_{static_cast<std::uint32_t>((outer() * pitch_ + inner()) * sizeof(T))},
        to_step_{static_cast<std::uint32_t>(step() * pitch_ * sizeof(T))} {
    asm("" : "+l"(from_step_), "+r"(own_), "+r"(to_step_));  // or they are worked out again for each piece
  }

  /// Whether all lines exist, and can be copied 16 bytes at a time.
  [[nodiscard]] __device__ __forceinline__ bool whole() const { return aligned_ && lines_ == Lines; }

  /// Starts to copy the next `depth` terms of whole() lines.
  __device__ __forceinline__ void fetch_whole(T* stage) const {
    const T* from = from_;
    std::uint32_t to = address_of(stage) + own_;
#pragma unroll
    for (int k = 0; k < pieces; ++k, from += from_step_, to += to_step_)
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
  }

  /// Starts to copy the next terms, of which `left` exist.
  __device__ __forceinline__ void fetch(T* stage, int left) const {
    if (whole() && left >= depth) return fetch_whole(stage);
    const int terms = least(left, depth);
    // Not clamped: ptxas 13.0 folds a comparison with a clamped count into the clamp, and gets it wrong.
    const int count = (deep_ ? terms : lines_) - inner();
#pragma unroll 2
    for (int k = 0; k < pieces; ++k) {
      copy_piece(target(stage, k), from_ + Size{k * step()} * leading_,
                 outer() + k * step() < (deep_ ? lines_ : terms) ? count : 0);
    }
  }

  /// Goes on to the terms behind those that were fetched.
  __device__ __forceinline__ void advance() { from_ += Size{depth} * (deep_ ? 1 : leading_); }

  /// The fragments of 32 lines from `line` on, for `Steps` steps from `term` on.
  template <int Steps>
  __device__ __forceinline__ void load(Operand (&to)[Steps][2], const T* stage, int line, int term) const {
    if constexpr (Real<T>) {
      const int lane = static_cast<int>(threadIdx.x) % warp_size;
      const int line_step = deep_ ? pitch_ : 1;
      const int term_step = deep_ ? 1 : pitch_;
#pragma unroll
      for (int k = 0; k < 2 * Steps; ++k) {
        const int at =
            (line + k % 2 * 16 + lane / 4) * line_step + (term + k / 2 * step_terms + lane % 4) * term_step;
        to[k / 2][k % 2] = {{stage[at], stage[at + 8 * line_step], stage[at + 4 * term_step],
                             stage[at + 8 * line_step + 4 * term_step]}};
      }
    } else if (deep_) {
      load_matrices<true>(to, stage, line, term);
    } else {
      load_matrices<false>(to, stage, line, term);
    }
  }

 private:
  static constexpr int piece = 16 / sizeof(T);
  static constexpr int along = depth / piece;
  static constexpr int across = Lines / piece;
  static constexpr int pieces = Lines * along / tile_threads;  ///< for each thread

  [[nodiscard]] __device__ __forceinline__ static constexpr int pitch_of(bool deep) {
    return deep ? depth + (sizeof(T) == 2 ? 8 : 4) : Lines + (sizeof(T) == 8 ? 4 : 8);
  }

  template <bool Deep, int Steps>
  __device__ __forceinline__ static void load_matrices(Operand (&to)[Steps][2], const T* stage, int line,
                                                       int term) {
    constexpr int line_step = Deep ? pitch_of(Deep) : 1;
    constexpr int term_step = Deep ? 1 : pitch_of(Deep);
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    // ldmatrix fills four registers in a row, and of B's the tensor cores take r[0] and r[2] side by side.
    constexpr int second = Lines == tile_cols ? 2 : 1;
    const int own = lane / (8 * second) % 2 * 8 * line_step + lane / (16 / second) % 2 * 8 * term_step +
                    lane % 8 * pitch_of(Deep);
    const T* const first = stage + line * line_step + term * term_step + own;
#pragma unroll
    for (int k = 0; k < 2 * Steps; ++k) {
      const int at = k % 2 * 16 * line_step + k / 2 * step_terms * term_step;
      Operand& f = to[k / 2][k % 2];
      if constexpr (Deep) {  // NOLINT(bugprone-branch-clone): the second transposes
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(f.r[0]), "=r"(f.r[second]), "=r"(f.r[3 - second]), "=r"(f.r[3])
                     : "r"(address_of(first) + 2 * at));
      } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(f.r[0]), "=r"(f.r[second]), "=r"(f.r[3 - second]), "=r"(f.r[3])
                     : "r"(address_of(first) + 2 * at));
      }
    }
  }

  /// Where this thread's first piece lies: along the lines of memory, and across them.
  [[nodiscard]] __device__ __forceinline__ int inner() const {
    return static_cast<int>(deep_ ? threadIdx.x % along : threadIdx.x % across) * piece;
  }

  [[nodiscard]] __device__ __forceinline__ int outer() const {
    return static_cast<int>(deep_ ? threadIdx.x / along : threadIdx.x / across);
  }

  [[nodiscard]] __device__ __forceinline__ int step() const {
    return deep_ ? tile_threads / along : tile_threads / across;
  }

  [[nodiscard]] __device__ __forceinline__ T* target(T* stage, int k) const {
    return stage + (outer() + k * step()) * pitch_ + inner();
  }

  [[nodiscard]] __device__ __forceinline__ static std::uint32_t address_of(const T* shared) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(shared));
  }

  /// Copies up to `count` elements, and zeroes the rest of the piece.
  __device__ __forceinline__ void copy_piece(T* to, const T* from, int count) const {
    if (count <= 0) {
      *reinterpret_cast<uint4*>(to) = {};
    } else if (aligned_ && count >= piece) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address_of(to)), "l"(from));
    } else if constexpr (Real<T>) {
      constexpr int bytes = sizeof(T);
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

  int leading_;
  int lines_;
  bool deep_;  ///< the terms of a line are neighbours in memory
  bool aligned_;
  int pitch_;
  const T* from_;  ///< this thread's first piece of the next terms
  Size from_step_;
  std::uint32_t own_;  ///< the bytes of a stage before this thread's first piece
  std::uint32_t to_step_;
};

}  // namespace checkmat::detail
