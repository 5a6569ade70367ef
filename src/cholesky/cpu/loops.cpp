#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/wide.hpp"
#include "cholesky/cpu/dense.hpp"
#include "cholesky/front_check.hpp"

namespace checkmat::detail {
namespace {

/// The lower trapezoid of C −= A·Bᵀ, where B is the first `cols` rows of A. Both are stored by columns.
template <Real T>
struct Trapezoid {
  const T* a = nullptr;
  Size a_leading = 0;
  T* c = nullptr;
  Size c_leading = 0;
  Index rows = 0;
  Index cols = 0;
  Index depth = 0;
};

template <Real T>
constexpr Index lanes = 32 / sizeof(T);

/// `Height` vectors of rows from i, less the first `skipped` rows, in the group of columns from j. The sums
/// stay in registers.
template <Index Height, Real T>
[[gnu::always_inline]] inline void subtract_tile(const Trapezoid<T>& p, Index i, Index j, Index skipped) {
  using Vector [[gnu::vector_size(32)]] = T;
  const Index last = least(column_group, p.cols - j) - 1;
  Vector sums[column_group][Height]{};
  const T* column = p.a;
  for (Index k = 0; k < p.depth; ++k, column += p.a_leading) {
#pragma GCC unroll 4
    for (Index h = 0; h < Height; ++h) {
      Vector a;
      std::memcpy(&a, column + i + h * lanes<T>, sizeof(a));
#pragma GCC unroll 4
      for (Index g = 0; g < column_group; ++g) sums[g][h] += a * column[j + least(g, last)];
    }
  }
#pragma GCC unroll 4
  for (Index g = 0; g < column_group; ++g) {
    if (g > last) break;
#pragma GCC unroll 4
    for (Index h = 0; h < Height; ++h) {
      T* const target = p.c + (j + g) * p.c_leading + i + h * lanes<T>;
      const Vector sum = sums[g][h];
      if (skipped == 0) {
        Vector c;
        std::memcpy(&c, target, sizeof(c));
        c -= sum;
        std::memcpy(target, &c, sizeof(c));
      } else {
        for (Index r = skipped; r < lanes<T>; ++r) target[r] -= sum[r];
      }
    }
  }
}

/// The rows [top, bottom). The trapezoid has at least a vector's rows.
template <Real T>
CHECKMAT_WIDE void subtract_band(const Trapezoid<T>& shared, Index top, Index bottom) {
  const Trapezoid<T> p = shared;  // no store can alias it
  for (Index j = 0; j < least(p.cols, bottom); j += column_group) {
    Index i = greatest(top, j);
    for (; i + 2 * lanes<T> <= bottom; i += 2 * lanes<T>) subtract_tile<2>(p, i, j, 0);
    for (; i < bottom; i += lanes<T>) {
      const Index start = least(i, bottom - lanes<T>);
      subtract_tile<1>(p, start, j, i - start);
    }
  }
}

template <Real T>
void subtract_short(const Trapezoid<T>& p) {
  for (Index j = 0; j < p.cols; ++j) {
    for (Index i = j; i < p.rows; ++i) {
      T sum = 0;
      for (Index k = 0; k < p.depth; ++k) sum += p.a[i + k * p.a_leading] * p.a[j + k * p.a_leading];
      p.c[i + j * p.c_leading] -= sum;
    }
  }
}

template <Real T>
void subtract(const Trapezoid<T>& whole) {
  constexpr Index slab = 48;   // columns of A,
  constexpr Index band = 128;  // and rows, that stay in the cache together
  if (whole.rows < lanes<T>) return subtract_short(whole);
  for (Index k = 0; k < whole.depth; k += slab) {
    Trapezoid<T> part = whole;
    part.a += k * whole.a_leading;
    part.depth = least(slab, whole.depth - k);
    for (Index top = 0; top < whole.rows; top += band)
      subtract_band(part, top, least(top + band, whole.rows));
  }
}

/// The columns [begin, end) of one group.
template <Real T>
CHECKMAT_WIDE Index factor_group(T* panel, Size leading, Index begin, Index end) {
  for (Index j = begin; j < end; ++j) {
    T* const column = panel + j * leading;
    for (Index k = begin; k < j; ++k) {
      const T* const earlier = panel + k * leading;
      const T multiplier = earlier[j];
      for (Size i = j; i < leading; ++i) column[i] -= earlier[i] * multiplier;
    }
    if (!is_good_pivot(column[j])) return j;
    const T root = std::sqrt(column[j]);
    column[j] = root;
    for (Size i = j + 1; i < leading; ++i) column[i] /= root;
  }
  return -1;
}

/// Recursive Cholesky, unrolled: after 2ᵐ·odd groups, the last 2ᵐ of them update the next 2ᵐ.
template <Real T>
Index factor_panel(T* panel, Index leading, Index pivots) {
  for (Index j = 0; j < pivots; j += column_group) {
    if (j > 0) {
      const Index span = j & -j;
      T* const corner = panel + j + Size{j} * leading;
      subtract<T>({corner - Size{span} * leading, leading, corner, leading, leading - j,
                   least(span, pivots - j), span});
    }
    if (const Index bad = factor_group(panel, leading, j, least(j + column_group, pivots)); bad >= 0)
      return bad;
  }
  return -1;
}

}  // namespace

template <Real T>
Index eliminate_by_loops(const DenseFront<T>& front) {
  const Front& shape = front.shape;
  const Index bad = factor_panel(front.panel, static_cast<Index>(shape.leading()), shape.pivots);
  for (Index j = 0; bad < 0 && j < shape.below;) {
    const Index width = least(Index{1} << shape.strip_bits, shape.below - j);
    for (Index k = j; k < j + width; ++k)
      std::fill(front.update_column(k) + k - k % column_group, front.update_column(k) + shape.below, T{0});
    subtract<T>({&front(shape.pivots + j, 0), shape.leading(), front.update_column(j) + j,
                 shape.strip_leading(j), shape.below - j, width, shape.pivots});
    j += width;
  }
  return bad;
}

template Index eliminate_by_loops(const DenseFront<float>&);
template Index eliminate_by_loops(const DenseFront<double>&);

}  // namespace checkmat::detail
