// The programs of SpMV. Each back end defines CHECKMAT_KERNEL and includes this list.

#include <checkmat/ops/detail/cooperation.hpp>
#include <checkmat/ops/detail/product.hpp>

#define CHECKMAT_SPMV_KERNELS(T)                   \
  CHECKMAT_KERNEL(Product<T, Format::csr, true>);  \
  CHECKMAT_KERNEL(Product<T, Format::csr, false>); \
  CHECKMAT_KERNEL(Product<T, Format::hyb, true>);  \
  CHECKMAT_KERNEL(Product<T, Format::hyb, false>); \
  CHECKMAT_KERNEL(GatherColumns<T>);               \
  CHECKMAT_KERNEL(SumHeads<T>);                    \
  CHECKMAT_KERNEL(Audit<T>)

namespace checkmat::detail {
CHECKMAT_SPMV_KERNELS(float);
CHECKMAT_SPMV_KERNELS(double);
}  // namespace checkmat::detail
