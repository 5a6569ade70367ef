// The programs of preconditioners and callables. Each back end defines CHECKMAT_KERNEL and includes this list.

#include "solvers/programs/block_inverse.hpp"
#include "solvers/programs/inspection.hpp"
#include "solvers/programs/rescale.hpp"
#include "solvers/programs/stage.hpp"

#define CHECKMAT_MAP_KERNELS(T)                \
  CHECKMAT_KERNEL(CycleStage<T, Format::csr>); \
  CHECKMAT_KERNEL(CycleStage<T, Format::hyb>); \
  CHECKMAT_KERNEL(StageAudit<T>);              \
  CHECKMAT_KERNEL(Rescale<T, float>);          \
  CHECKMAT_KERNEL(Rescale<T, double>);         \
  CHECKMAT_KERNEL(InvertBlocks<T>);            \
  CHECKMAT_KERNEL(WriteProbe<T>);              \
  CHECKMAT_KERNEL(Inspect<T>)

namespace checkmat::detail {
CHECKMAT_MAP_KERNELS(float);
CHECKMAT_MAP_KERNELS(double);
}  // namespace checkmat::detail
