#include "backend/blas.hpp"

#include <algorithm>
#include <cstddef>

#include "cholesky/cpu/dense.hpp"
#include "cholesky/front_check.hpp"

namespace checkmat::detail {
namespace {

template <Real T, auto Potrf, auto Trsm, auto Syrk, auto Gemm>
Index eliminate(const DenseFront<T>& front) {
  const Front& shape = front.shape;
  const auto leading = static_cast<int>(shape.leading());
  const T zero = 0;
  const T one = 1;
  const T minus_one = -1;

  int info = 0;
  Potrf("L", &shape.pivots, front.panel, &leading, &info, 1);
  const Index accepted = info == 0 ? shape.pivots : std::clamp(info, 1, shape.pivots) - 1;
  for (Index j = 0; j < accepted; ++j) {
    if (!is_good_pivot(front(j, j) * front(j, j))) return j;  // some libraries accept a NaN
  }
  if (accepted < shape.pivots) return accepted;
  if (shape.below == 0) return -1;

  T* const lower = &front(shape.pivots, 0);
  Trsm("R", "L", "T", "N", &shape.below, &shape.pivots, &one, front.panel, &leading, lower, &leading, 1, 1, 1,
       1);
  for (Index j = 0; j < shape.below;) {
    const Index width = least(Index{1} << shape.strip_bits, shape.below - j);
    const Index rest = shape.below - j - width;
    const auto strip_leading = static_cast<int>(shape.strip_leading(j));
    T* const strip = front.update_column(j) + j;
    Syrk("L", "N", &width, &shape.pivots, &minus_one, lower + j, &leading, &zero, strip, &strip_leading, 1,
         1);
    if (rest > 0) {
      Gemm("N", "T", &rest, &width, &shape.pivots, &minus_one, lower + j + width, &leading, lower + j,
           &leading, &zero, strip + width, &strip_leading, 1, 1);
    }
    j += width;
  }
  return -1;
}

}  // namespace

template <Real T>
Index eliminate_by_blas(const DenseFront<T>& front) {
  if constexpr (sizeof(T) == 8) {
    return eliminate<T, dpotrf_, dtrsm_, dsyrk_, dgemm_>(front);
  } else {
    return eliminate<T, spotrf_, strsm_, ssyrk_, sgemm_>(front);
  }
}

template Index eliminate_by_blas(const DenseFront<float>&);
template Index eliminate_by_blas(const DenseFront<double>&);

}  // namespace checkmat::detail
