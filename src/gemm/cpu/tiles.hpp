#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>

#include "gemm/cpu/wide.hpp"
#include "gemm/judge.hpp"

namespace checkmat::detail {

/// One thread's tile, in doubles and column by column.
struct CpuTileMemory {
  static constexpr Size chunk = 32;

  double sum[tile_cols][tile_rows];
  double size[tile_cols][tile_rows];
  double reach[tile_cols][tile_rows];
  double a[chunk][tile_rows];
  double b[tile_cols][chunk];
  bool refused[tile_cols][tile_rows];
};

/// The TileWorker of the CPU. It sums in FP64, and in chunks, which rounds less than one long chain does.
template <Real T>
class CpuTiles {
 public:
  using Input = T;
  static constexpr bool samples = false;

  CpuTiles(CpuTileMemory& memory, Size rank, Size count) : m_{memory}, rank_{rank}, count_{count} {}

  [[nodiscard]] Size rank() const { return rank_; }
  [[nodiscard]] Size count() const { return count_; }

  void compute(const Problem& p, Place corner, Size begin, Size end, bool /*thorough*/) {
    corner_ = corner;
    rows_ = std::min<Size>(tile_rows, p.m - corner.row);
    cols_ = std::min<Size>(tile_cols, p.n - corner.col);
    const Size padded = round_up(rows_, strip);
    for (Size j = 0; j < cols_; ++j) {
      for (double* column : {m_.sum[j], m_.size[j], m_.reach[j]}) std::fill_n(column, padded, 0.0);
    }
    for (Size first = begin; first < end; first += CpuTileMemory::chunk) {
      const Size depth = std::min(CpuTileMemory::chunk, end - first);
      for (Size l = 0; l < depth; ++l) {
        for (Size i = 0; i < rows_; ++i) m_.a[l][i] = *p.a.at<T>({corner.row + i, first + l, corner.batch});
        std::fill(m_.a[l] + rows_, m_.a[l] + padded, 0.0);
        for (Size j = 0; j < cols_; ++j) m_.b[j][l] = *p.b.at<T>({first + l, corner.col + j, corner.batch});
      }
      accumulate(depth);
    }
  }

  void for_each(std::invocable<Place, Dot<T>> auto&& body) const {
    for (Size j = 0; j < cols_; ++j) {
      for (Size i = 0; i < rows_; ++i) {
        body(Place{corner_.row + i, corner_.col + j, corner_.batch},
             Dot<T>{m_.sum[j][i], static_cast<T>(m_.size[j][i]), static_cast<T>(m_.reach[j][i])});
      }
    }
  }

  bool screen(const Judge<T>& judge) {
    bool any = false;
    for_each([&](Place place, const Dot<T>& dot) {
      refused(place) = !judge.accepts(judge.look(place), dot);
      any = any || (refused(place) && is_finite(dot.sum));
    });
    return any;
  }

  void for_each_refused(std::invocable<Place, Dot<T>> auto&& body) const {
    for_each([&](Place place, const Dot<T>& dot) {
      if (refused(place)) body(place, dot);
    });
  }

 private:
  /// The rows whose sums stay in registers for a chunk.
  static constexpr Size strip = 16;

  [[nodiscard]] bool& refused(Place place) const {
    return m_.refused[place.col - corner_.col][place.row - corner_.row];
  }

  CHECKMAT_WIDE void accumulate(Size depth) {
    for (Size top = 0; top < rows_; top += strip) {
      for (Size j = 0; j < cols_; ++j) {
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
  Place corner_;
  Size rows_ = 0;
  Size cols_ = 0;
};

}  // namespace checkmat::detail
