// cuBLAS's entry points for GEMM. Those that cannot be checked are here too, so that they are counted.

#include <algorithm>
#include <cstdint>

#include "preload/gpu/intercept.hpp"

namespace checkmat::detail::preload {
namespace {

struct CublasMatrix {
  const void* data = nullptr;
  cudaDataType type = CUDA_R_32F;
  Size leading = 0;
  Size stride = 0;
};

/// The arguments of any of the forms.
struct CublasGemm {
  cublasHandle_t handle = nullptr;
  cublasOperation_t op_a = CUBLAS_OP_N;
  cublasOperation_t op_b = CUBLAS_OP_N;
  Size m = 0;
  Size n = 0;
  Size k = 0;
  const void* alpha = nullptr;
  const void* beta = nullptr;
  CublasMatrix a;
  CublasMatrix b;
  CublasMatrix c;
  Size batches = 1;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cublasGemmAlgo_t algorithm = CUBLAS_GEMM_DEFAULT;
  bool by_pointers = false;  ///< the matrices of the batch are in arrays of pointers

  void operator()(GpuCall& call) const {
    static constinit Routine get_stream{"cublasGetStream_v2"};
    static constinit Routine get_pointer_mode{"cublasGetPointerMode_v2"};
    static constinit Routine get_math_mode{"cublasGetMathMode"};
    call.label = {call.label.routine, m, n, k, batches};
    cublasPointerMode_t pointers{};
    cublasMath_t math{};
    if (!ask(get_stream, call, &call.stream) || !ask(get_pointer_mode, call, &pointers) ||
        !ask(get_math_mode, call, &math)) {
      return;
    }
    const auto mode = static_cast<unsigned>(math);
    choose_precision(call, {a.type, b.type, c.type, compute, mode});
    if (by_pointers || !is_known(op_a) || !is_known(op_b) || std::min({a.stride, b.stride, c.stride}) < 0)
      call.product.reset();
    if (!call.product) return;

    call.product->call.a = operand(a, m, k, op_a);
    call.product->call.b = operand(b, k, n, op_b);
    call.product->call.c = operand(c, m, n, CUBLAS_OP_N);
    call.alpha = alpha;
    call.beta = beta;
    call.scalars_on_device = pointers == CUBLAS_POINTER_MODE_DEVICE;
    call.may_round_partial_sums = (mode & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == 0;
    call.asks_for_tensor_cores = algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP;
  }

 private:
  template <class Answer>
    requires std::is_scalar_v<Answer>
  bool ask(Routine& getter, const GpuCall& call, Answer* answer) const {
    return handle != nullptr && getter.as<cublasStatus_t(cublasHandle_t, Answer*)>(call.caller)(
                                    handle, answer) == CUBLAS_STATUS_SUCCESS;
  }

  [[nodiscard]] static bool is_known(cublasOperation_t op) {
    return op == CUBLAS_OP_N || op == CUBLAS_OP_T || op == CUBLAS_OP_C;
  }

  [[nodiscard]] GemmOperand operand(const CublasMatrix& x, Size rows, Size cols, cublasOperation_t op) const {
    return {x.data,    rows,    cols,    op == CUBLAS_OP_N ? Layout::column_major : Layout::row_major,
            x.leading, batches, x.stride};
  }
};

constexpr cublasComputeType_t compute_type_for(cudaDataType type) {
  return type == CUDA_R_64F   ? CUBLAS_COMPUTE_64F
         : type == CUDA_R_16F ? CUBLAS_COMPUTE_16F
                              : CUBLAS_COMPUTE_32F;
}

}  // namespace

// The header declares the vendor's functions, in several overloads. Ours take only their symbols.
// NOLINTBEGIN(bugprone-macro-parentheses, misc-use-internal-linkage, readability-identifier-naming)
#define CHECKMAT_LIST(...) __VA_ARGS__
#define CHECKMAT_CUBLAS(symbol, Int, parameters, arguments, description)                                    \
  cublasStatus_t interposed_##symbol(cublasHandle_t, cublasOperation_t, cublasOperation_t, Int, Int, Int,   \
                                     const void*, CHECKMAT_LIST parameters) asm(#symbol);                   \
  cublasStatus_t interposed_##symbol(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, \
                                     Int m, Int n, Int k, const void* alpha, CHECKMAT_LIST parameters) {    \
    static constinit Routine routine{#symbol};                                                              \
    return intercept(routine, __builtin_return_address(0),                                                  \
                     CublasGemm{handle, op_a, op_b, m, n, k, alpha, beta, CHECKMAT_LIST description},       \
                     handle, op_a, op_b, m, n, k, alpha, CHECKMAT_LIST arguments);                          \
  }

#define CHECKMAT_PLAIN(symbol, Int, type)                                                               \
  CHECKMAT_CUBLAS(symbol, Int,                                                                          \
                  (const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c, Int ldc), \
                  (a, lda, b, ldb, beta, c, ldc),                                                       \
                  ({a, type, lda}, {b, type, ldb}, {c, type, ldc}, 1, compute_type_for(type)))

#define CHECKMAT_STRIDED(symbol, Int, type)                                                                  \
  CHECKMAT_CUBLAS(                                                                                           \
      symbol, Int,                                                                                           \
      (const void* a, Int lda, Size sa, const void* b, Int ldb, Size sb, const void* beta, void* c, Int ldc, \
       Size sc, Int batches),                                                                                \
      (a, lda, sa, b, ldb, sb, beta, c, ldc, sc, batches),                                                   \
      ({a, type, lda, sa}, {b, type, ldb, sb}, {c, type, ldc, sc}, batches, compute_type_for(type)))

#define CHECKMAT_POINTERS(symbol, Int, type)                                                             \
  CHECKMAT_CUBLAS(                                                                                       \
      symbol, Int,                                                                                       \
      (const void* a, Int lda, const void* b, Int ldb, const void* beta, void* c, Int ldc, Int batches), \
      (a, lda, b, ldb, beta, c, ldc, batches),                                                           \
      ({a, type}, {b, type}, {c, type}, batches, compute_type_for(type), CUBLAS_GEMM_DEFAULT, true))

#define CHECKMAT_TYPED(letter, plain, Int, suffix, type)                  \
  CHECKMAT_PLAIN(cublas##letter##plain##suffix, Int, type)                \
  CHECKMAT_STRIDED(cublas##letter##gemmStridedBatched##suffix, Int, type) \
  CHECKMAT_POINTERS(cublas##letter##gemmBatched##suffix, Int, type)

#define CHECKMAT_MIXED(Int)                                                                           \
  const void *a, cudaDataType ta, Int lda, const void *b, cudaDataType tb, Int ldb, const void *beta, \
      void *c, cudaDataType tc, Int ldc

#define CHECKMAT_ALL(Int, suffix)                                                                         \
  CHECKMAT_TYPED(S, gemm_v2, Int, suffix, CUDA_R_32F)                                                     \
  CHECKMAT_TYPED(D, gemm_v2, Int, suffix, CUDA_R_64F)                                                     \
  CHECKMAT_TYPED(C, gemm_v2, Int, suffix, CUDA_C_32F)                                                     \
  CHECKMAT_TYPED(Z, gemm_v2, Int, suffix, CUDA_C_64F)                                                     \
  CHECKMAT_TYPED(H, gemm, Int, suffix, CUDA_R_16F)                                                        \
  CHECKMAT_PLAIN(cublasCgemm3m##suffix, Int, CUDA_C_32F)                                                  \
  CHECKMAT_PLAIN(cublasZgemm3m##suffix, Int, CUDA_C_64F)                                                  \
  CHECKMAT_CUBLAS(cublasSgemmEx##suffix, Int, (CHECKMAT_MIXED(Int)),                                      \
                  (a, ta, lda, b, tb, ldb, beta, c, tc, ldc), ({a, ta, lda}, {b, tb, ldb}, {c, tc, ldc})) \
  CHECKMAT_CUBLAS(cublasGemmEx##suffix, Int,                                                              \
                  (CHECKMAT_MIXED(Int), cublasComputeType_t compute, cublasGemmAlgo_t algorithm),         \
                  (a, ta, lda, b, tb, ldb, beta, c, tc, ldc, compute, algorithm),                         \
                  ({a, ta, lda}, {b, tb, ldb}, {c, tc, ldc}, 1, compute, algorithm))                      \
  CHECKMAT_CUBLAS(                                                                                        \
      cublasGemmBatchedEx##suffix, Int,                                                                   \
      (CHECKMAT_MIXED(Int), Int batches, cublasComputeType_t compute, cublasGemmAlgo_t algorithm),        \
      (a, ta, lda, b, tb, ldb, beta, c, tc, ldc, batches, compute, algorithm),                            \
      ({a, ta}, {b, tb}, {c, tc}, batches, compute, algorithm, true))                                     \
  CHECKMAT_CUBLAS(cublasGemmStridedBatchedEx##suffix, Int,                                                \
                  (const void* a, cudaDataType ta, Int lda, Size sa, const void* b, cudaDataType tb,      \
                   Int ldb, Size sb, const void* beta, void* c, cudaDataType tc, Int ldc, Size sc,        \
                   Int batches, cublasComputeType_t compute, cublasGemmAlgo_t algorithm),                 \
                  (a, ta, lda, sa, b, tb, ldb, sb, beta, c, tc, ldc, sc, batches, compute, algorithm),    \
                  ({a, ta, lda, sa}, {b, tb, ldb, sb}, {c, tc, ldc, sc}, batches, compute, algorithm))

CHECKMAT_ALL(int, )
CHECKMAT_ALL(std::int64_t, _64)
// NOLINTEND(bugprone-macro-parentheses, misc-use-internal-linkage, readability-identifier-naming)

}  // namespace checkmat::detail::preload
