#pragma once

// C = alpha op(A) op(B) + beta C, for column-major matrices, with the arguments in cuBLAS's order.

#include <checkmat/c/context.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The values are those of cublasOperation_t. For real matrices the last two are the same.
typedef int32_t checkmat_operation;
enum { CHECKMAT_OP_N = 0, CHECKMAT_OP_T = 1, CHECKMAT_OP_C = 2 };

typedef int32_t checkmat_gemm_check;
enum {
  CHECKMAT_GEMM_CHECK_AUTO = 0,       ///< whichever costs less for the shape
  CHECKMAT_GEMM_CHECK_CHECKSUMS = 1,  ///< weighted sums over blocks of C
  CHECKMAT_GEMM_CHECK_TWICE = 2       ///< an independent kernel computes every element again
};

typedef struct checkmat_gemm_options {
  size_t size;
  int32_t tf32;    ///< if not 0, tensor cores may round F32 operands to TF32
  int32_t strict;  ///< if not 0, a 16-bit product is checked in FP32 and then rounded
  checkmat_gemm_check check;
  int32_t reserved;
} checkmat_gemm_options;

checkmat_error checkmat_gemm_options_init(checkmat_gemm_options* options, size_t size);

/// These block. As in BLAS, alpha = 0 reads neither A nor B, and beta = 0 does not read C. C shares no
/// element with A or B. The context keeps a workspace that fits its largest product so far.
checkmat_error checkmat_sgemm(checkmat_context* context, checkmat_operation transa, checkmat_operation transb,
                              int64_t m, int64_t n, int64_t k, float alpha, const float* a, int64_t lda,
                              const float* b, int64_t ldb, float beta, float* c, int64_t ldc,
                              checkmat_report* report);

checkmat_error checkmat_dgemm(checkmat_context* context, checkmat_operation transa, checkmat_operation transb,
                              int64_t m, int64_t n, int64_t k, double alpha, const double* a, int64_t lda,
                              const double* b, int64_t ldb, double beta, double* c, int64_t ldc,
                              checkmat_report* report);

/// `type` is that of all three matrices: F64, F32 or, on a GPU, F16 or BF16. Unless it is F64, alpha and beta
/// are rounded to float.
checkmat_error checkmat_gemm(checkmat_context* context, checkmat_operation transa, checkmat_operation transb,
                             int64_t m, int64_t n, int64_t k, double alpha, const void* a, int64_t lda,
                             const void* b, int64_t ldb, double beta, void* c, int64_t ldc,
                             checkmat_type type, const checkmat_gemm_options* options,
                             checkmat_report* report);

/// The strides count elements. A stride of 0 repeats an input.
checkmat_error checkmat_gemm_strided_batched(checkmat_context* context, checkmat_operation transa,
                                             checkmat_operation transb, int64_t m, int64_t n, int64_t k,
                                             double alpha, const void* a, int64_t lda, int64_t stride_a,
                                             const void* b, int64_t ldb, int64_t stride_b, double beta,
                                             void* c, int64_t ldc, int64_t stride_c, int64_t batch_count,
                                             checkmat_type type, const checkmat_gemm_options* options,
                                             checkmat_report* report);

/// The same, enqueued with its check and its repair, so later work on the stream sees the repaired C. Once a
/// product of the same shape has run, it neither allocates nor blocks, and can be captured in a CUDA graph.
checkmat_error checkmat_gemm_async(checkmat_context* context, checkmat_operation transa,
                                   checkmat_operation transb, int64_t m, int64_t n, int64_t k, double alpha,
                                   const void* a, int64_t lda, int64_t stride_a, const void* b, int64_t ldb,
                                   int64_t stride_b, double beta, void* c, int64_t ldc, int64_t stride_c,
                                   int64_t batch_count, checkmat_type type,
                                   const checkmat_gemm_options* options);

/// Waits for the stream, and gives the worst status of the asynchronous products since the last wait, replays
/// of a graph included. If none has run since, it repeats itself.
checkmat_error checkmat_gemm_wait(checkmat_context* context, checkmat_report* report);

#ifdef __cplusplus
}
#endif
