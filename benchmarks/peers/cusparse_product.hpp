#pragma once

// cuSPARSE's products, and the trials that find its fastest.

#include <cstddef>
#include <memory>

#include "peers/sliced_ell.hpp"
#include "peers/vendor.hpp"

namespace checkmat::bench {

/// A product with its workspace allocated and the matrix preprocessed. The matrix must outlive it.
template <Real T>
class CusparseProduct {
 public:
  /// x and y are only shown to the preprocessing: each product may use others.
  CusparseProduct(const Vendor& vendor, const DeviceCsr<T>& a, cusparseSpMVAlg_t algorithm, T* x, T* y);
  CusparseProduct(const Vendor& vendor, const SlicedEll<T, Device>& a, T* x, T* y);

  /// Enqueues y = Ax.
  void multiply(T* x, T* y);

  [[nodiscard]] std::size_t workspace_bytes() const { return workspace_.size_bytes(); }

 private:
  void prepare(const Vendor& vendor, Index rows, Index cols, T* x, T* y);

  cusparseHandle_t handle_;
  cusparseSpMVAlg_t algorithm_ = CUSPARSE_SPMV_ALG_DEFAULT;
  Buffer<std::byte, Device> workspace_;
  Owned<cusparseSpMatDescr_t, cusparseDestroySpMat> a_;
  Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec> x_;
  Owned<cusparseDnVecDescr_t, cusparseDestroyDnVec> y_;
};

/// The CSR algorithm that is fastest on this matrix, by trial.
template <Real T>
[[nodiscard]] cusparseSpMVAlg_t fastest_algorithm(const Vendor& vendor, const DeviceCsr<T>& a);

template <Real T>
struct SlicedProduct {
  SlicedEll<T, Device> matrix;
  CusparseProduct<T> product;
  double setup_ms = 0;  ///< from the host's CSR arrays
};

/// The product with the slice size that is fastest, by trials that overwrite y. Null if the format does not
/// suit the matrix, or this cuSPARSE lacks it.
template <Real T>
[[nodiscard]] std::unique_ptr<SlicedProduct<T>> fastest_sliced_product(const Vendor& vendor,
                                                                       const CsrMatrix<double>& a, T* x,
                                                                       T* y);

}  // namespace checkmat::bench
