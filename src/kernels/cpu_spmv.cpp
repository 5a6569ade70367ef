#include "backend/cpu_launch.hpp"
#include "kernels/spmv.inc"

// The CPU's part of a cooperative product.
namespace checkmat::detail {
CHECKMAT_KERNEL(SumRows<float>);
CHECKMAT_KERNEL(SumRows<double>);
}  // namespace checkmat::detail
