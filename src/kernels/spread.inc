// The programs of a matrix that is spread over ranks. Each back end defines CHECKMAT_KERNEL and includes this list.

#include <checkmat/solvers/detail/staged_programs.hpp>

#include "distributed/spread/programs.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define CHECKMAT_SPREAD_KERNELS(T)              \
  CHECKMAT_KERNEL(PackHalo<T>);                 \
  CHECKMAT_KERNEL(UnpackHalo<T>);               \
  CHECKMAT_KERNEL(AddBoundary<T>);              \
  CHECKMAT_KERNEL(ScaleProduct<T>);             \
  CHECKMAT_KERNEL(SumBoundary<T>);              \
  CHECKMAT_KERNEL(SurveyVector<T>);             \
  CHECKMAT_KERNEL(MeasurePhase<PcgAdvance<T>>); \
  CHECKMAT_KERNEL(StepPhase<PcgAdvance<T>>);    \
  CHECKMAT_KERNEL(ScalingPhase<T>);             \
  CHECKMAT_KERNEL(MeasurePhase<PcgTurn<T>>);    \
  CHECKMAT_KERNEL(StepPhase<PcgTurn<T>>)
// NOLINTEND(bugprone-macro-parentheses)

namespace checkmat::detail {
CHECKMAT_SPREAD_KERNELS(float);
CHECKMAT_SPREAD_KERNELS(double);
}  // namespace checkmat::detail
