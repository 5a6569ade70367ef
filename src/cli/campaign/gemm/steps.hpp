#pragma once

// The campaign's own work on the device. A step is called once for each index of a loop (loops.hpp), and is
// the same source on the CPU and on a GPU.

#include <cmath>

#include "cli/grid.hpp"
#include "formats/dense_families.hpp"

namespace checkmat::cli {

/// Fills a grid with the A or the B of a family, times `factor`.
struct Draw {
  Grid out;
  detail::FamilyOperands operands;
  bool left = true;
  double factor = 1;

  CHECKMAT_SHARED void operator()(Size index) const {
    const Size row = index % out.rows;
    const Size col = index / out.rows;
    out.set(index, factor * (left ? operands.a(row, col) : operands.b(row, col)));
  }
};

/// out[index] = from[places[index]].
struct Gather {
  Grid from;
  const Size* places = nullptr;
  double* out = nullptr;

  CHECKMAT_SHARED void operator()(Size index) const { out[index] = from.get(places[index]); }
};

/// αAB + βC₀, summed as if in twice the precision of a double, and |α|·Σ|a||b| + |βc₀|. An index stands for
/// `side` × `side` elements, so that each load serves several sums.
struct Reference {
  static constexpr int side = 4;

  Grid a, b, old_c;
  double alpha = 1;
  double beta = 0;
  double* exact = nullptr;
  double* magnitudes = nullptr;

  [[nodiscard]] Size count() const {
    return detail::divide_up(a.rows, side) * detail::divide_up(b.cols, side);
  }

  CHECKMAT_SHARED void operator()(Size index) const {
    const Size first_row = index % detail::divide_up(a.rows, side) * side;
    const Size first_col = index / detail::divide_up(a.rows, side) * side;
    // Past an edge, the last row or column is computed again.
    const auto row = [&](int i) { return detail::least(first_row + i, a.rows - 1); };
    const auto col = [&](int j) { return detail::least(first_col + j, b.cols - 1); };

    detail::CompensatedSum sums[side * side];
    double sizes[side * side] = {};
    for (Size l = 0; l < a.cols; ++l) {
      double left[side];
      double right[side];
      with_element(a.storage, [&]<Element T>(T) {
        for (int i = 0; i < side; ++i) {
          left[i] = a.get_as<T>(row(i) + l * a.rows);
          right[i] = b.get_as<T>(l + col(i) * b.rows);
        }
      });
      for (int e = 0; e < side * side; ++e) {
        sums[e].add(left[e % side], right[e / side]);
        sizes[e] += std::fabs(left[e % side] * right[e / side]);
      }
    }
    for (int e = 0; e < side * side; ++e) {
      const Size place = row(e % side) + col(e / side) * a.rows;
      const double kept = beta * old_c.get(place);
      exact[place] = alpha * sums[e].value() + kept;
      magnitudes[place] = std::fabs(alpha) * sizes[e] + std::fabs(kept);
    }
  }
};

/// The rms of each `height` × `width` window of a matrix, in column-major order. A window that would cross an
/// edge is moved inward, since the rms of a few elements can be far below that of their neighbours.
struct WindowRms {
  const double* matrix = nullptr;
  Size rows = 0, cols = 0;
  Size height = 0, width = 0;
  double* out = nullptr;

  [[nodiscard]] Size count() const {
    return detail::divide_up(rows, height) * detail::divide_up(cols, width);
  }

  CHECKMAT_SHARED void operator()(Size index) const {
    const Size down = detail::divide_up(rows, height);
    const double* const window = matrix + detail::least(index % down * height, rows - height) +
                                 detail::least(index / down * width, cols - width) * rows;
    double largest = 1e-300;  // scales the squares
    for (Size j = 0; j < width; ++j) {
      for (Size i = 0; i < height; ++i) largest = detail::greatest(largest, std::fabs(window[i + j * rows]));
    }
    const double shrink = 1 / largest;
    double squares = 0;
    for (Size j = 0; j < width; ++j) {
      for (Size i = 0; i < height; ++i) {
        const double share = window[i + j * rows] * shrink;
        squares += share * share;
      }
    }
    out[index] = largest * std::sqrt(squares / static_cast<double>(height * width));
  }
};

}  // namespace checkmat::cli
