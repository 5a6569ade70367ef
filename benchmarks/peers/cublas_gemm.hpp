#pragma once

#include "gemm/operands.hpp"
#include "peers/vendor.hpp"

namespace checkmat::bench {

/// Enqueues the unchecked product, with the same element types and the same type of sums. cuBLAS has no
/// strict form: it rounds to 16 bits at once.
inline void cublas_gemm(const Vendor& vendor, const Operands& operands) {
  const Product& product = operands.product();
  const Storage storage = product.precision.storage;
  const bool wide = storage == Storage::f64;
  const cudaDataType type = wide                      ? CUDA_R_64F
                            : storage == Storage::f32 ? CUDA_R_32F
                            : storage == Storage::f16 ? CUDA_R_16F
                                                      : CUDA_R_16BF;
  const cublasComputeType_t sums = wide                             ? CUBLAS_COMPUTE_64F
                                   : product.precision.options.tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                    : CUBLAS_COMPUTE_32F;
  const auto narrow_alpha = static_cast<float>(product.alpha);
  const auto narrow_beta = static_cast<float>(product.beta);
  const void* alpha = wide ? static_cast<const void*>(&product.alpha) : &narrow_alpha;
  const void* beta = wide ? static_cast<const void*>(&product.beta) : &narrow_beta;

  const auto m = static_cast<int>(product.m);
  const auto n = static_cast<int>(product.n);
  const auto k = static_cast<int>(product.k);
  const cublasOperation_t op_a = product.a_layout == Layout::column_major ? CUBLAS_OP_N : CUBLAS_OP_T;
  const cublasOperation_t op_b = product.b_layout == Layout::column_major ? CUBLAS_OP_N : CUBLAS_OP_T;
  const int lda = op_a == CUBLAS_OP_N ? m : k;
  const int ldb = op_b == CUBLAS_OP_N ? k : n;
  const void* a = operands.a().data;
  const void* b = operands.b().data;
  void* c = operands.c().data;
  if (product.batches == 1) {
    check(cublasGemmEx(vendor.blas(), op_a, op_b, m, n, k, alpha, a, type, lda, b, type, ldb, beta, c, type,
                       m, sums, CUBLAS_GEMM_DEFAULT));
  } else {
    check(cublasGemmStridedBatchedEx(vendor.blas(), op_a, op_b, m, n, k, alpha, a, type, lda, product.m * k,
                                     b, type, ldb, product.k * n, beta, c, type, m, product.m * n,
                                     static_cast<int>(product.batches), sums, CUBLAS_GEMM_DEFAULT));
  }
}

}  // namespace checkmat::bench
