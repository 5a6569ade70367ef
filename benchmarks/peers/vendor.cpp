#include "peers/vendor.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

#include <checkmat/backend/transfer.hpp>

namespace checkmat::bench {
namespace {

constexpr double one = 1;
constexpr double zero = 0;
constexpr auto as_is = CUSPARSE_OPERATION_NON_TRANSPOSE;

/// What cuBLAS recommends for Hopper. With a workspace of its own it allocates nothing inside a graph.
constexpr Size blas_workspace_bytes = Size{32} << 20;

Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec> describe(Size size, double* elements) {
  cusparseDnVecDescr_t vector = nullptr;
  check(cusparseCreateDnVec(&vector, size, elements, CUDA_R_64F));
  return Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec>{vector};
}

Owned<cusparseSpMatDescr_t, cusparseDestroySpMat> describe(const CsrView<double, std::int32_t, Device>& a) {
  cusparseSpMatDescr_t matrix = nullptr;
  check(cusparseCreateCsr(&matrix, a.rows, a.cols, a.values.size(),
                          const_cast<std::int32_t*>(a.offsets.data()), const_cast<Index*>(a.columns.data()),
                          const_cast<double*>(a.values.data()), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  return Owned<cusparseSpMatDescr_t, cusparseDestroySpMat>{matrix};
}

}  // namespace

Vendor::Vendor(const Cuda& gpu) : gpu_{gpu}, blas_workspace_{allocate<std::byte>(gpu, blas_workspace_bytes)} {
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  blas_.reset(blas);
  check(cublasSetStream(blas, stream()));  // first, because it resets the workspace
  check(cublasSetWorkspace(blas, blas_workspace_.data(), blas_workspace_.size_bytes()));

  cusparseHandle_t sparse = nullptr;
  check(cusparseCreate(&sparse));
  sparse_.reset(sparse);
  check(cusparseSetStream(sparse, stream()));
}

CusparseProduct::CusparseProduct(const Vendor& vendor, const Problem& problem, cusparseSpMVAlg_t algorithm,
                                 double* x, double* y)
    : handle_{vendor.sparse()},
      algorithm_{algorithm},
      a_{describe(problem.on_device())},
      x_{describe(problem.rows(), x)},
      y_{describe(problem.rows(), y)} {
  std::size_t bytes = 0;
  check(cusparseSpMV_bufferSize(handle_, as_is, &one, a_.get(), x_.get(), &zero, y_.get(), CUDA_R_64F,
                                algorithm_, &bytes));
  workspace_ = allocate<std::byte>(vendor.gpu(), std::max<Size>(static_cast<Size>(bytes), 1));
#if CUSPARSE_VERSION >= 12300  // CUDA 12.4 brought preprocessing
  const cusparseStatus_t status = cusparseSpMV_preprocess(
      handle_, as_is, &one, a_.get(), x_.get(), &zero, y_.get(), CUDA_R_64F, algorithm_, workspace_.data());
  if (status != CUSPARSE_STATUS_NOT_SUPPORTED) check(status);
#endif
}

void CusparseProduct::multiply(double* x, double* y) {
  check(cusparseDnVecSetValues(x_.get(), x));
  check(cusparseDnVecSetValues(y_.get(), y));
  check(cusparseSpMV(handle_, as_is, &one, a_.get(), x_.get(), &zero, y_.get(), CUDA_R_64F, algorithm_,
                     workspace_.data()));
}

cusparseSpMVAlg_t fastest_algorithm(const Vendor& vendor, const Problem& problem) {
  DeviceVector x = upload(vendor.gpu(), random_vector(problem.rows()));
  DeviceVector y = upload(vendor.gpu(), x);
  cusparseSpMVAlg_t fastest = CUSPARSE_SPMV_ALG_DEFAULT;
  double least_ms = std::numeric_limits<double>::infinity();
  for (const auto algorithm : {CUSPARSE_SPMV_ALG_DEFAULT, CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) {
    CusparseProduct product{vendor, problem, algorithm, x.data(), y.data()};
    for (int trial = 0; trial < 4; ++trial) {
      const double ms = device_ms(vendor.stream(), [&] {
        for (int call = 0; call < 10; ++call) product.multiply(x.data(), y.data());
      });
      if (ms < least_ms) {
        least_ms = ms;
        fastest = algorithm;
      }
    }
  }
  return fastest;
}

}  // namespace checkmat::bench
