#pragma once

// The triangular solve with a diagonal tile, on which a whole sweep waits. Its multipliers are divided by
// their pivots beforehand, and one exchange between the lanes serves four unknowns.

#include "cholesky/signals.cuh"

namespace checkmat::detail {

/// Lives in shared memory. It solves with the tile, or if not `Forward` with its transpose.
template <Real T, bool Forward>
class Substitution {
 public:
  /// Each warp gives `Columns` columns from `left` on, with zeros outside the lower triangle. Lane k has rows
  /// k and k + 32 of them, and those rows' `pivots`, which are 0 beyond the tile.
  template <int Columns>
  __device__ __forceinline__ void prepare(const T (&tile)[2][Columns], const T (&pivots)[2], int left) {
    T inverses[2];
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      inverses[q] = pivots[q] == 0 ? T{0} : 1 / pivots[q];
      if (left == 0) inverses_[q][lane_rank()] = inverses[q];
    }
    const int side = left / warp_size;
#pragma unroll
    for (int c = 0; c < Columns; ++c) {
      const int j = left % warp_size + c;
      const T of_column =
          Forward ? __shfl_sync(whole_warp, side == 0 ? +inverses[0] : +inverses[1], j) : T{0};
#pragma unroll
      for (int q = 0; q < 2; ++q) {
        if (q < side) continue;
        T& place = Forward ? blocks_[q + side][j][lane_rank()] : blocks_[q + side][lane_rank()][j];
        place = q == side && lane_rank() <= j ? T{0} : -tile[q][c] * (Forward ? of_column : inverses[q]);
      }
    }
  }

  /// One warp solves one right-hand side of `size` rows, which it holds as it held the tile's.
  __device__ __forceinline__ void solve(T (&own)[2], int size) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int q = Forward ? half : 1 - half;
      const int count = (least(size - q * warp_size, warp_size) + group - 1) / group;
#pragma unroll 2
      for (int step = 0; step < count; ++step) {
        const auto lane = [&](int a) { return Forward ? step * group + a : (count - step) * group - 1 - a; };
        T solved[group];
#pragma unroll
        for (int a = 0; a < group; ++a) solved[a] = __shfl_sync(whole_warp, own[q], lane(a));
#pragma unroll
        for (int a = 0; a < group; ++a) {
          const T* const multipliers = blocks_[2 * q][lane(a)];
#pragma unroll
          for (int b = a + 1; b < group; ++b)
            solved[b] = multiply_add(multipliers[lane(b)], solved[a], solved[b]);
          own[q] = multiply_add(multipliers[lane_rank()], solved[a], own[q]);
          if (half == 0) own[1 - q] = multiply_add(blocks_[1][lane(a)][lane_rank()], solved[a], own[1 - q]);
        }
      }
      own[q] *= inverses_[q][lane_rank()];
    }
  }

 private:
  static constexpr int group = 4;

  /// Of the tile's three quarters: [j][k] is what row k takes of unknown j, before that is divided by its
  /// pivot.
  T blocks_[3][warp_size][warp_size + 1];
  T inverses_[2][warp_size];
};

}  // namespace checkmat::detail
