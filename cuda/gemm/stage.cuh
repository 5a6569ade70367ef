#pragma once

#include <cstddef>
#include <cstdint>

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

  /// `x` has the lines as its rows, and starts at the first term of the first.
  __device__ __forceinline__ Stage(const Strided& x, int lines)
      : leading_{static_cast<int>(x.leading)},
        lines_{lines},
        deep_{x.by_rows},
        aligned_{x.aligned()},
        pitch_{x.by_rows ? depth + (sizeof(T) == 2 ? 8 : 4) : Lines + (sizeof(T) == 8 ? 4 : 8)},
        from_{reinterpret_cast<const T*>(x.data) + Size{outer()} * leading_ + inner()} {}

  /// Starts to copy the next terms, of which `left` exist.
  __device__ __forceinline__ void fetch(T* stage, int left) {
    if (aligned_ && lines_ == Lines && left >= depth) {
      const T* from = from_;
      std::uint32_t to = address_of(target(stage, 0));
#pragma unroll
      for (int k = 0; k < pieces; ++k, from += Size{step()} * leading_, to += step() * pitch_ * sizeof(T))
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from));
    } else {
      const int terms = least(left, depth);
      // Not clamped: ptxas 13.0 folds a comparison with a clamped count into the clamp, and gets it wrong.
      const int count = (deep_ ? terms : lines_) - inner();
#pragma unroll 2
      for (int k = 0; k < pieces; ++k) {
        copy_piece(target(stage, k), from_ + Size{k * step()} * leading_,
                   outer() + k * step() < (deep_ ? lines_ : terms) ? count : 0);
      }
    }
    from_ += Size{depth} * (deep_ ? 1 : leading_);
  }

  /// The fragment of 16 lines from `line` on, and the terms from `term` on.
  [[nodiscard]] __device__ __forceinline__ auto fragment(const T* stage, int line, int term) const {
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    if constexpr (Real<T>) {
      const int line_step = deep_ ? pitch_ : 1;
      const int term_step = deep_ ? 1 : pitch_;
      const int at = (line + lane / 4) * line_step + (term + lane % 4) * term_step;
      return Fragment<T>{{stage[at], stage[at + 8 * line_step], stage[at + 4 * term_step],
                          stage[at + 8 * line_step + 4 * term_step]}};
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
  static constexpr int along = depth / piece;
  static constexpr int across = Lines / piece;
  static constexpr int pieces = Lines * along / tile_threads;  ///< for each thread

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
};

}  // namespace checkmat::detail
