// The programs between PCG's iterations. Each back end defines CHECKMAT_KERNEL and includes this list.

#include <checkmat/solvers/detail/pcg_checks.hpp>
#include <checkmat/solvers/detail/snapshots.hpp>
#include <checkmat/solvers/detail/staged_programs.hpp>

#define CHECKMAT_PCG_KERNELS(T)           \
  CHECKMAT_KERNEL(PcgStart<T>);           \
  CHECKMAT_KERNEL(PcgResidual<T, true>);  \
  CHECKMAT_KERNEL(PcgResidual<T, false>); \
  CHECKMAT_KERNEL(PcgRestart<T>);         \
  CHECKMAT_KERNEL(PcgAdvance<T>);         \
  CHECKMAT_KERNEL(PcgTurn<T>);            \
  CHECKMAT_KERNEL(SaveSnapshot<T>);       \
  CHECKMAT_KERNEL(LoadSnapshot<T>)

namespace checkmat::detail {
CHECKMAT_KERNEL(BeginStep);
CHECKMAT_PCG_KERNELS(float);
CHECKMAT_PCG_KERNELS(double);
}  // namespace checkmat::detail
