#include "preload/gpu/own_cublas.hpp"

#include <cstddef>
#include <string>
#include <type_traits>

#include <cublas_v2.h>
#include <dlfcn.h>

#include <checkmat/core/error.hpp>

#include "preload/routine.hpp"

namespace checkmat::detail::preload {
namespace {

/// A program that uses only cuBLASLt has not loaded cuBLAS, which lies beside it.
void* open_cublas(const void* caller) {
  static constinit Routine plain{"cublasSetWorkspace_v2"};
  static constinit Routine light{"cublasLtMatmulDescGetAttribute"};
  const void* const known = plain.bind(caller).address;
  const char* const neighbour = object_path(known != nullptr ? known : light.bind(caller).address);
  std::string path = neighbour != nullptr ? neighbour : "";
  if (const std::size_t name = path.rfind("libcublasLt"); known == nullptr && name != std::string::npos)
    path.erase(name + std::string{"libcublas"}.size(), 2);
  void* const library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr)
    throw DeviceError{"the checks need cuBLAS 11.4 or newer, and there is no '" + path + "'"};
  return library;
}

struct BorrowedCublas {
  /// Converts to a function of any type.
  struct Symbol {
    void* address;

    template <class Function>
      requires std::is_function_v<Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  [[nodiscard]] Symbol find(const char* name) const {
    void* const address = dlsym(library, name);
    if (address == nullptr) throw DeviceError{std::string{"the program's cuBLAS has no "} + name};
    return {address};
  }

  using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                                const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  using StridedEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                   const void*, const void*, cudaDataType, int, long long, const void*,
                                   cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                   long long, int, cublasComputeType_t, cublasGemmAlgo_t);

  void* library;
  decltype(&cublasCreate_v2) create = find("cublasCreate_v2");
  decltype(&cublasDestroy_v2) destroy = find("cublasDestroy_v2");
  decltype(&cublasSetStream_v2) set_stream = find("cublasSetStream_v2");
  decltype(&cublasSetWorkspace_v2) set_workspace = find("cublasSetWorkspace_v2");
  decltype(&cublasSetMathMode) set_math_mode = find("cublasSetMathMode");
  decltype(&cublasGetStatusString) status_string = find("cublasGetStatusString");
  GemmEx* gemm = find("cublasGemmEx");
  StridedEx* strided_gemm = find("cublasGemmStridedBatchedEx");
};

const BorrowedCublas& borrowed(const void* caller = nullptr) {
  static const BorrowedCublas cublas{open_cublas(caller)};
  return cublas;
}

}  // namespace

void borrow_cublas(const void* caller) { borrowed(caller); }

// The linker's --wrap sends the library's own calls here.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

cublasStatus_t __wrap_cublasCreate_v2(cublasHandle_t* handle) { return borrowed().create(handle); }
cublasStatus_t __wrap_cublasDestroy_v2(cublasHandle_t handle) { return borrowed().destroy(handle); }
const char* __wrap_cublasGetStatusString(cublasStatus_t status) { return borrowed().status_string(status); }

cublasStatus_t __wrap_cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  return borrowed().set_stream(handle, stream);
}

cublasStatus_t __wrap_cublasSetWorkspace_v2(cublasHandle_t handle, void* workspace, std::size_t bytes) {
  return borrowed().set_workspace(handle, workspace, bytes);
}

cublasStatus_t __wrap_cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  return borrowed().set_math_mode(handle, mode);
}

cublasStatus_t __wrap_cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                                   int m, int n, int k, const void* alpha, const void* a, cudaDataType a_type,
                                   int lda, const void* b, cudaDataType b_type, int ldb, const void* beta,
                                   void* c, cudaDataType c_type, int ldc, cublasComputeType_t compute,
                                   cublasGemmAlgo_t algorithm) {
  return borrowed().gemm(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type,
                         ldc, compute, algorithm);
}

cublasStatus_t __wrap_cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
    const void* alpha, const void* a, cudaDataType a_type, int lda, long long a_stride, const void* b,
    cudaDataType b_type, int ldb, long long b_stride, const void* beta, void* c, cudaDataType c_type, int ldc,
    long long c_stride, int batches, cublasComputeType_t compute, cublasGemmAlgo_t algorithm) {
  return borrowed().strided_gemm(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb,
                                 b_stride, beta, c, c_type, ldc, c_stride, batches, compute, algorithm);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

}  // namespace checkmat::detail::preload
