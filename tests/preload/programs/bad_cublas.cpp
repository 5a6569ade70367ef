// Preloaded after checkmat's, this makes a bad GPU: whenever a program's cublasGemmEx runs, in a graph too,
// the first 32 bytes of its result are lost.

#include <cstddef>

#include <cublas_v2.h>
#include <dlfcn.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                            int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                            const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  const auto relay = [](void* library, const char* name, auto... arguments) {
    return reinterpret_cast<cublasStatus_t (*)(decltype(arguments)...)>(dlsym(library, name))(arguments...);
  };
  const cublasStatus_t status = relay(RTLD_NEXT, "cublasGemmEx", handle, op_a, op_b, m, n, k, alpha, a,
                                      a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, compute, algorithm);
  cudaStream_t stream = nullptr;
  relay(RTLD_NEXT, "cublasGetStream_v2", handle, &stream);
  if (status == CUBLAS_STATUS_SUCCESS)
    relay(dlopen("libcuda.so.1", RTLD_LAZY), "cuMemsetD8Async", c, 0, std::size_t{32}, stream);
  return status;
}
