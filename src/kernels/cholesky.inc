// The programs around Cholesky's fronts and sweeps. Each back end defines CHECKMAT_KERNEL and includes this list.

#include "cholesky/solve_programs.hpp"

#define CHECKMAT_CHOLESKY_KERNELS(T) \
  CHECKMAT_KERNEL(DigestValues<T>);  \
  CHECKMAT_KERNEL(SurveyValues<T>);  \
  CHECKMAT_KERNEL(ScaleMatrix<T>);   \
  CHECKMAT_KERNEL(BeginPass<T>);     \
  CHECKMAT_KERNEL(EndPass<T>)

namespace checkmat::detail {
CHECKMAT_KERNEL(ClearRecords);
CHECKMAT_KERNEL(SumFactor);
CHECKMAT_CHOLESKY_KERNELS(float);
CHECKMAT_CHOLESKY_KERNELS(double);
}  // namespace checkmat::detail
