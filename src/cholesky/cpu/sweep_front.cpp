#include "cholesky/cpu/sweep_front.hpp"

#include <algorithm>

#include "backend/wide.hpp"
#include "cholesky/cpu/columns.hpp"

namespace checkmat::detail {
namespace {

/// Rows of x −= a·solved.
template <Index Width, Real T>
[[gnu::always_inline]] inline void subtract_multiple(const T* a, const T (&solved)[Width], T* x, Size rows) {
#pragma omp simd
  for (Size i = 0; i < rows; ++i) {
    for (Index c = 0; c < Width; ++c) x[i * Width + c] -= a[i] * solved[c];
  }
}

template <Index Width, Real T>
CHECKMAT_WIDE void forward(const Sweeping<T>& data, Index number) {
  const Front front = data.tables.fronts[number];
  T* const x = data.x + Size{front.first} * Width;
  T* const passed = data.passed + front.list * Width;
  std::fill_n(passed, Size{front.below} * Width, T{0});
  for (Index child = 0; child < front.children; ++child) {
    const T* const source = data.passed + data.tables.fronts[front.first_child + child].list * Width;
    for_each_row_of_child(data.tables, front, child, 0, [&](Size r, Size i) {
      T* const target = i < front.pivots ? x + i * Width : passed + (i - front.pivots) * Width;
      for (Index c = 0; c < Width; ++c) target[c] += source[r * Width + c];
    });
  }

  Digest digest = 0;
  for (Index j = 0; j < front.pivots; ++j) {
    const T* const column = data.store + front.panel + j * front.leading();
    if (data.seen != nullptr) digest += column_digest(front, j, column);
    T* const row = x + Size{j} * Width;
    T solved[Width];
    for (Index c = 0; c < Width; ++c) solved[c] = row[c] /= column[j];
    subtract_multiple<Width>(column + j + 1, solved, row + Width, front.pivots - j - 1);
    subtract_multiple<Width>(column + front.padded(front.pivots), solved, passed, front.below);
  }
  if (data.seen != nullptr) data.seen[number] += digest;
}

template <Index Width, Real T>
CHECKMAT_WIDE void backward(const Sweeping<T>& data, Index number) {
  const Front front = data.tables.fronts[number];
  T* const x = data.x + Size{front.first} * Width;
  T* const gathered = data.passed + front.list * Width;  // one vector after the other
  for (Size i = 0; i < front.below; ++i) {
    const T* const source = data.x + Size{data.tables.rows[front.list + i]} * Width;
    for (Size c = 0; c < Width; ++c) gathered[c * front.below + i] = source[c];
  }

  for (Index j = front.pivots - 1; j >= 0; --j) {
    const T* const column = data.store + front.panel + j * front.leading();
    for (Size c = 0; c < Width; ++c) {
      T* const element = x + Size{j} * Width + c;
      T sum = blocked_dot(column + front.padded(front.pivots), gathered + c * front.below, front.below);
      if (j + 1 < front.pivots)
        sum += blocked_dot<Width>(column + j + 1, element + Width, front.pivots - j - 1);
      *element = (*element - sum) / column[j];
    }
  }
}

}  // namespace

template <Real T>
void forward_front(const Sweeping<T>& data, Index number) {
  data.width == 1 ? forward<1>(data, number) : forward<sweep_width>(data, number);
}

template <Real T>
void backward_front(const Sweeping<T>& data, Index number) {
  data.width == 1 ? backward<1>(data, number) : backward<sweep_width>(data, number);
}

template void forward_front(const Sweeping<float>&, Index);
template void forward_front(const Sweeping<double>&, Index);
template void backward_front(const Sweeping<float>&, Index);
template void backward_front(const Sweeping<double>&, Index);

}  // namespace checkmat::detail
