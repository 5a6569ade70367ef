// The programs that make plans and preconditioners. Each back end defines CHECKMAT_KERNEL and includes this list.

#include <checkmat/backend/detail/checked_upload.hpp>
#include <checkmat/ops/detail/encoding.hpp>
#include <checkmat/solvers/detail/diagonal.hpp>
#include <checkmat/solvers/detail/symmetry.hpp>

#define CHECKMAT_SETUP_KERNELS(T)           \
  CHECKMAT_KERNEL(Survey<T>);               \
  CHECKMAT_KERNEL(SplitRows<T>);            \
  CHECKMAT_KERNEL(MeasureSlices<T>);        \
  CHECKMAT_KERNEL(FillSlices<T>);           \
  CHECKMAT_KERNEL(Weigh<T, Format::csr>);   \
  CHECKMAT_KERNEL(Weigh<T, Format::hyb>);   \
  CHECKMAT_KERNEL(Encode<T>);               \
  CHECKMAT_KERNEL(CompareWithTranspose<T>); \
  CHECKMAT_KERNEL(GatherCross<T>);          \
  CHECKMAT_KERNEL(InvertDiagonal<T>)

namespace checkmat::detail {
CHECKMAT_KERNEL(DigestWords);
CHECKMAT_KERNEL(Scrub);
CHECKMAT_SETUP_KERNELS(float);
CHECKMAT_SETUP_KERNELS(double);
}  // namespace checkmat::detail
