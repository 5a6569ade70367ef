// The programs of PCG. Each back end defines CHECKMAT_KERNEL and includes this list.

#include <checkmat/solvers/detail/pcg_checks.hpp>
#include <checkmat/solvers/detail/pcg_iterations.hpp>

#define CHECKMAT_PCG_KERNELS(T)                          \
  CHECKMAT_KERNEL(PcgIterations<T, Format::csr, true>);  \
  CHECKMAT_KERNEL(PcgIterations<T, Format::csr, false>); \
  CHECKMAT_KERNEL(PcgIterations<T, Format::hyb, true>);  \
  CHECKMAT_KERNEL(PcgIterations<T, Format::hyb, false>); \
  CHECKMAT_KERNEL(PcgStart<T>);                          \
  CHECKMAT_KERNEL(PcgResidual<T, true>);                 \
  CHECKMAT_KERNEL(PcgResidual<T, false>);                \
  CHECKMAT_KERNEL(PcgRestart<T>);                        \
  CHECKMAT_KERNEL(PcgCopy<T>)

namespace checkmat::detail {
CHECKMAT_PCG_KERNELS(float);
CHECKMAT_PCG_KERNELS(double);
}  // namespace checkmat::detail
