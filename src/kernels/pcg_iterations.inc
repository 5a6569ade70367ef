// PCG's iterations. Each back end defines CHECKMAT_KERNEL and includes this list.

#include <checkmat/solvers/detail/pcg_iterations.hpp>

#define CHECKMAT_ITERATION_KERNELS(T, F)              \
  CHECKMAT_KERNEL(PcgIterations<T, F, true, true>);   \
  CHECKMAT_KERNEL(PcgIterations<T, F, true, false>);  \
  CHECKMAT_KERNEL(PcgIterations<T, F, false, true>);  \
  CHECKMAT_KERNEL(PcgIterations<T, F, false, false>)

namespace checkmat::detail {
CHECKMAT_ITERATION_KERNELS(float, Format::csr);
CHECKMAT_ITERATION_KERNELS(float, Format::hyb);
CHECKMAT_ITERATION_KERNELS(double, Format::csr);
CHECKMAT_ITERATION_KERNELS(double, Format::hyb);
}  // namespace checkmat::detail
