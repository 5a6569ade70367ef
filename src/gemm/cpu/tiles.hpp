#pragma once

#include <algorithm>
#include <cmath>

#include "backend/wide.hpp"
#include "gemm/code.hpp"
#include "gemm/thresholds.hpp"

namespace checkmat::detail {

/// One thread's tile, in doubles and column by column.
struct CpuTileMemory {
  static constexpr Size chunk = 32;

  double sum[tile_cols][tile_rows];
  double size[tile_cols][tile_rows];
  double reach[tile_cols][tile_rows];
  double a[chunk][tile_rows];
  double b[tile_cols][chunk];
};

/// The TileWorker of the CPU. It sums in FP64, and in chunks, which rounds less than one long chain does.
template <Real T>
class CpuTiles {
 public:
  using Input = T;
  static constexpr bool samples = false;
  static constexpr int threads = 1;

  CpuTiles(CpuTileMemory& memory, Size rank, Size count) : m_{memory}, rank_{rank}, count_{count} {}

  [[nodiscard]] Size rank() const { return rank_; }
  [[nodiscard]] Size count() const { return count_; }

  [[nodiscard]] static int thread() { return 0; }

  void compute(const Problem& tile, bool /*thorough*/) {
    const Size padded = round_up(tile.m, strip);
    for (Size j = 0; j < tile.n; ++j) {
      for (double* column : {m_.sum[j], m_.size[j], m_.reach[j]}) std::fill_n(column, padded, 0.0);
    }
    for (Size first = 0; first < tile.k; first += CpuTileMemory::chunk) {
      const Size depth = std::min(CpuTileMemory::chunk, tile.k - first);
      for (Size l = 0; l < depth; ++l) {
        for (Size i = 0; i < tile.m; ++i) m_.a[l][i] = *tile.a.at<T>({i, first + l});
        std::fill(m_.a[l] + tile.m, m_.a[l] + padded, 0.0);
        for (Size j = 0; j < tile.n; ++j) m_.b[j][l] = *tile.b.at<T>({first + l, j});
      }
      accumulate(tile.m, tile.n, depth);
    }
  }

  [[nodiscard]] Dot<T> dot(int row, int col) const {
    return {m_.sum[col][row], static_cast<T>(m_.size[col][row]), static_cast<T>(m_.reach[col][row])};
  }

 private:
  /// The rows whose sums stay in registers for a chunk.
  static constexpr Size strip = 16;

  CHECKMAT_WIDE void accumulate(Size rows, Size cols, Size depth) {
    for (Size top = 0; top < rows; top += strip) {
      for (Size j = 0; j < cols; ++j) {
        double sum[strip]{};
        double size[strip]{};
        for (Size l = 0; l < depth; ++l) {
#pragma omp simd
          for (Size i = 0; i < strip; ++i) {
            const double term = m_.a[l][top + i] * m_.b[j][l];
            sum[i] += term;
            size[i] += std::fabs(term);
          }
        }
        for (Size i = 0; i < strip; ++i) {
          m_.sum[j][top + i] += sum[i];
          m_.size[j][top + i] += size[i];
          m_.reach[j][top + i] = greatest(m_.reach[j][top + i], std::fabs(m_.sum[j][top + i]));
        }
      }
    }
  }

  CpuTileMemory& m_;
  Size rank_;
  Size count_;
};

}  // namespace checkmat::detail
