#include "peers/cusparse_product.hpp"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

namespace checkmat::bench {
namespace {

template <Real T>
constexpr cudaDataType sparse_type = std::same_as<T, double> ? CUDA_R_64F : CUDA_R_32F;

constexpr auto as_is = CUSPARSE_OPERATION_NON_TRANSPOSE;

template <Real T>
Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec> describe(Size size, T* elements) {
  cusparseDnVecDescr_t vector = nullptr;
  check(cusparseCreateDnVec(&vector, size, elements, sparse_type<T>));
  return Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec>{vector};
}

/// The least time of a few batches; the first also loads the kernels.
template <Real T>
double trial_ms(const Vendor& vendor, CusparseProduct<T>& product, T* x, T* y) {
  double least = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < 4; ++trial) {
    const double ms = device_ms(vendor.stream(), [&] {
      for (int call = 0; call < 10; ++call) product.multiply(x, y);
    });
    least = std::min(least, ms);
  }
  return least;
}

}  // namespace

template <Real T>
CusparseProduct<T>::CusparseProduct(const Vendor& vendor, const DeviceCsr<T>& a, cusparseSpMVAlg_t algorithm,
                                    T* x, T* y)
    : handle_{vendor.sparse()}, algorithm_{algorithm} {
  cusparseSpMatDescr_t matrix = nullptr;
  check(cusparseCreateCsr(&matrix, a.rows, a.cols, a.values.size(),
                          const_cast<std::int32_t*>(a.offsets.data()), const_cast<Index*>(a.columns.data()),
                          const_cast<T*>(a.values.data()), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, sparse_type<T>));
  a_.reset(matrix);
  prepare(vendor, a.rows, a.cols, x, y);
}

template <Real T>
void CusparseProduct<T>::prepare(const Vendor& vendor, Index rows, Index cols, T* x, T* y) {
  x_ = describe(cols, x);
  y_ = describe(rows, y);
  const T one = 1;
  const T zero = 0;
  std::size_t bytes = 0;
  check(cusparseSpMV_bufferSize(handle_, as_is, &one, a_.get(), x_.get(), &zero, y_.get(), sparse_type<T>,
                                algorithm_, &bytes));
  workspace_ = allocate<std::byte>(vendor.gpu(), std::max<Size>(static_cast<Size>(bytes), 1));
#if CUSPARSE_VERSION >= 12300  // CUDA 12.4 brought preprocessing, which keeps its results in the workspace
  if (bytes == 0) return;
  const cusparseStatus_t status =
      cusparseSpMV_preprocess(handle_, as_is, &one, a_.get(), x_.get(), &zero, y_.get(), sparse_type<T>,
                              algorithm_, workspace_.data());
  if (status != CUSPARSE_STATUS_NOT_SUPPORTED) check(status);
#endif
}

template <Real T>
void CusparseProduct<T>::multiply(T* x, T* y) {
  static constexpr T one = 1;
  static constexpr T zero = 0;
  check(cusparseDnVecSetValues(x_.get(), x));
  check(cusparseDnVecSetValues(y_.get(), y));
  check(cusparseSpMV(handle_, as_is, &one, a_.get(), x_.get(), &zero, y_.get(), sparse_type<T>, algorithm_,
                     workspace_.data()));
}

template <Real T>
cusparseSpMVAlg_t fastest_algorithm(const Vendor& vendor, const DeviceCsr<T>& a) {
  auto x = upload(vendor.gpu(), random_vector<T>(a.cols));
  auto y = allocate<T>(vendor.gpu(), a.rows);
  cusparseSpMVAlg_t fastest = CUSPARSE_SPMV_ALG_DEFAULT;
  double least_ms = std::numeric_limits<double>::infinity();
  for (const auto algorithm : {CUSPARSE_SPMV_ALG_DEFAULT, CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) {
    CusparseProduct<T> product{vendor, a, algorithm, x.data(), y.data()};
    const double ms = trial_ms(vendor, product, x.data(), y.data());
    if (ms < least_ms) {
      least_ms = ms;
      fastest = algorithm;
    }
  }
  return fastest;
}

#if CUSPARSE_VERSION >= 12100  // CUDA 12.1.1 brought sliced ELL

template <Real T>
CusparseProduct<T>::CusparseProduct(const Vendor& vendor, const SlicedEll<T, Device>& a, T* x, T* y)
    : handle_{vendor.sparse()}, algorithm_{CUSPARSE_SPMV_SELL_ALG1} {
  cusparseSpMatDescr_t matrix = nullptr;
  check(cusparseCreateSlicedEll(&matrix, a.rows, a.cols, a.nonzeros, a.values.size(), a.slice_rows,
                                const_cast<std::int32_t*>(a.offsets.data()),
                                const_cast<Index*>(a.columns.data()), const_cast<T*>(a.values.data()),
                                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                sparse_type<T>));
  a_.reset(matrix);
  prepare(vendor, a.rows, a.cols, x, y);
}

template <Real T>
std::unique_ptr<SlicedProduct<T>> fastest_sliced_product(const Vendor& vendor, const CsrMatrix<double>& a,
                                                         T* x, T* y) {
  std::unique_ptr<SlicedProduct<T>> fastest;
  double least_ms = std::numeric_limits<double>::infinity();
  for (const Size slice_rows : {32, 64, 128}) {
    const Stopwatch watch;
    auto matrix = to_sliced_ell<T>(vendor.gpu(), a, slice_rows);
    if (!matrix) break;  // taller slices need more padding
    CusparseProduct<T> product{vendor, *matrix, x, y};
    const double setup = watch.ms();
    const double ms = trial_ms(vendor, product, x, y);
    if (ms < least_ms) {
      least_ms = ms;
      fastest =
          std::make_unique<SlicedProduct<T>>(SlicedProduct<T>{std::move(*matrix), std::move(product), setup});
    }
  }
  return fastest;
}

#else

template <Real T>
std::unique_ptr<SlicedProduct<T>> fastest_sliced_product(const Vendor&, const CsrMatrix<double>&, T*, T*) {
  return nullptr;
}

#endif

template class CusparseProduct<float>;
template class CusparseProduct<double>;
template cusparseSpMVAlg_t fastest_algorithm(const Vendor&, const DeviceCsr<float>&);
template cusparseSpMVAlg_t fastest_algorithm(const Vendor&, const DeviceCsr<double>&);
template std::unique_ptr<SlicedProduct<float>> fastest_sliced_product(const Vendor&, const CsrMatrix<double>&,
                                                                      float*, float*);
template std::unique_ptr<SlicedProduct<double>> fastest_sliced_product(const Vendor&,
                                                                       const CsrMatrix<double>&, double*,
                                                                       double*);

}  // namespace checkmat::bench
