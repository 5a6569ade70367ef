#include "interpose/vendor_hook.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <string>
#include <utility>

#include <dlfcn.h>

#ifdef CHECKMAT_WITH_CUDA
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#endif

namespace checkmat::test {
namespace {

VendorHook* living_hook = nullptr;

/// The definition that this program's own one hides.
template <class Function>
  requires std::is_function_v<Function>
Function* real(const char* name) {
  void* address = dlsym(RTLD_NEXT, name);
  if (address == nullptr) throw std::runtime_error{std::string{name} + " is not in a shared library"};
  return reinterpret_cast<Function*>(address);
}

/// The byte that, repeated, makes such an element.
int byte_for(Filling filling, Precision stored) {
  if (filling != Filling::about_fifty) return filling == Filling::nan ? 0xFF : 0;
  return stored == Precision::f64 ? 0x40 : stored == Precision::f16 ? 0x52 : 0x42;  // 32.5, 50.6 and 48.5
}

#ifdef CHECKMAT_WITH_CUDA
void require(cudaError_t error) {
  if (error != cudaSuccess)
    throw std::runtime_error{std::string{"the hook failed: "} + cudaGetErrorName(error)};
}

void offer_on_device(cublasHandle_t handle, void* c, cudaDataType type, int m, int n, int ldc, Size skipped) {
  using enum Precision;
  const Precision stored = type == CUDA_R_64F   ? f64
                           : type == CUDA_R_32F ? f32
                           : type == CUDA_R_16F ? f16
                                                : bf16;
  cudaStream_t stream = nullptr;
  cublasGetStream(handle, &stream);
  VendorHook::offer(
      {static_cast<std::byte*>(c) + skipped * traits(stored).bytes, m, n, ldc, stored, true, stream});
}
#endif

void copy_now([[maybe_unused]] const VendorOutput& output, void* to, const void* from, std::size_t bytes) {
#ifdef CHECKMAT_WITH_CUDA
  if (output.on_device) {
    require(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, output.stream));
    require(cudaStreamSynchronize(output.stream));
    return;
  }
#endif
  std::memcpy(to, from, bytes);
}

}  // namespace

void VendorOutput::fill(Size row, Size col, Size height, Size width, Filling filling) const {
  const Size bytes = traits(stored).bytes;
  std::byte* first = data + (row + col * leading) * bytes;
  const auto pitch = static_cast<std::size_t>(leading * bytes);
  const auto length = static_cast<std::size_t>(std::min(height, rows - row) * bytes);
  const auto lines = static_cast<std::size_t>(std::min(width, cols - col));
#ifdef CHECKMAT_WITH_CUDA
  if (on_device) {
    require(cudaMemset2DAsync(first, pitch, byte_for(filling, stored), length, lines, stream));
    return;
  }
#endif
  for (std::size_t line = 0; line < lines; ++line)
    std::memset(first + line * pitch, byte_for(filling, stored), length);
}

void VendorOutput::add(Size row, Size col, float error) const {
  std::byte* address = data + (row + col * leading) * traits(stored).bytes;
  with_element(stored, [&]<Element T>(T element) {
    copy_now(*this, &element, address, sizeof(T));
    element = T{static_cast<Scalar<T>>(element) + error};
    copy_now(*this, address, &element, sizeof(T));
  });
}

void VendorOutput::copy_row(Size from, Size to) const {
  const Size bytes = traits(stored).bytes;
  for (Size col = 0; col < cols; ++col) {
    std::byte* column = data + col * leading * bytes;
    copy_now(*this, column + to * bytes, column + from * bytes, static_cast<std::size_t>(bytes));
  }
}

VendorHook::VendorHook(Damage damage, Calls calls, std::optional<Routine> only)
    : damage_{std::move(damage)}, calls_{calls}, only_{only} {
  living_hook = this;
}

VendorHook::~VendorHook() { living_hook = nullptr; }

void VendorHook::offer(const VendorOutput& output, Routine routine) {
  static std::mutex mutex;  // the library may call BLAS on several threads
  const std::scoped_lock lock{mutex};
  if (living_hook == nullptr || output.rows == 0 || output.cols == 0) return;
  if (living_hook->only_.value_or(routine) != routine) return;
  if (living_hook->calls_ == Calls::first && living_hook->fired_ > 0) return;
  ++living_hook->fired_;
  living_hook->damage_(output);
}

}  // namespace checkmat::test

using namespace checkmat::test;

// NOLINTBEGIN(readability-*,misc-use-internal-linkage): the vendors chose these names
extern "C" {

void dgemm_(const char* op_a, const char* op_b, const int* m, const int* n, const int* k, const double* alpha,
            const double* a, const int* lda, const double* b, const int* ldb, const double* beta, double* c,
            const int* ldc, std::size_t length_a, std::size_t length_b) {
  real<decltype(dgemm_)>("dgemm_")(op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, length_a,
                                   length_b);
  VendorHook::offer({reinterpret_cast<std::byte*>(c), *m, *n, *ldc, Precision::f64});
}

void sgemm_(const char* op_a, const char* op_b, const int* m, const int* n, const int* k, const float* alpha,
            const float* a, const int* lda, const float* b, const int* ldb, const float* beta, float* c,
            const int* ldc, std::size_t length_a, std::size_t length_b) {
  real<decltype(sgemm_)>("sgemm_")(op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, length_a,
                                   length_b);
  VendorHook::offer({reinterpret_cast<std::byte*>(c), *m, *n, *ldc, Precision::f32});
}

void dpotrf_(const char* triangle, const int* n, double* a, const int* lda, int* info, std::size_t length) {
  real<decltype(dpotrf_)>("dpotrf_")(triangle, n, a, lda, info, length);
  VendorHook::offer({reinterpret_cast<std::byte*>(a), *n, *n, *lda, Precision::f64}, Routine::potrf);
}

void dtrsm_(const char* side, const char* triangle, const char* op, const char* unit, const int* m,
            const int* n, const double* alpha, const double* a, const int* lda, double* b, const int* ldb,
            std::size_t, std::size_t, std::size_t, std::size_t) {
  real<decltype(dtrsm_)>("dtrsm_")(side, triangle, op, unit, m, n, alpha, a, lda, b, ldb, 1, 1, 1, 1);
  VendorHook::offer({reinterpret_cast<std::byte*>(b), *m, *n, *ldb, Precision::f64}, Routine::trsm);
}

void dsyrk_(const char* triangle, const char* op, const int* n, const int* k, const double* alpha,
            const double* a, const int* lda, const double* beta, double* c, const int* ldc, std::size_t,
            std::size_t) {
  real<decltype(dsyrk_)>("dsyrk_")(triangle, op, n, k, alpha, a, lda, beta, c, ldc, 1, 1);
  VendorHook::offer({reinterpret_cast<std::byte*>(c), *n, *n, *ldc, Precision::f64}, Routine::syrk);
}

void spotrf_(const char* triangle, const int* n, float* a, const int* lda, int* info, std::size_t length) {
  real<decltype(spotrf_)>("spotrf_")(triangle, n, a, lda, info, length);
  VendorHook::offer({reinterpret_cast<std::byte*>(a), *n, *n, *lda, Precision::f32}, Routine::potrf);
}

void strsm_(const char* side, const char* triangle, const char* op, const char* unit, const int* m,
            const int* n, const float* alpha, const float* a, const int* lda, float* b, const int* ldb,
            std::size_t, std::size_t, std::size_t, std::size_t) {
  real<decltype(strsm_)>("strsm_")(side, triangle, op, unit, m, n, alpha, a, lda, b, ldb, 1, 1, 1, 1);
  VendorHook::offer({reinterpret_cast<std::byte*>(b), *m, *n, *ldb, Precision::f32}, Routine::trsm);
}

void ssyrk_(const char* triangle, const char* op, const int* n, const int* k, const float* alpha,
            const float* a, const int* lda, const float* beta, float* c, const int* ldc, std::size_t,
            std::size_t) {
  real<decltype(ssyrk_)>("ssyrk_")(triangle, op, n, k, alpha, a, lda, beta, c, ldc, 1, 1);
  VendorHook::offer({reinterpret_cast<std::byte*>(c), *n, *n, *ldc, Precision::f32}, Routine::syrk);
}

#ifdef CHECKMAT_WITH_CUDA

// The header overloads both names, so their types are spelled out.
using GemmEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                              const void*, const void*, cudaDataType, int, const void*, cudaDataType, int,
                              const void*, void*, cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
using GemmStridedBatchedEx = cublasStatus_t(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                            int, const void*, const void*, cudaDataType, int, long long,
                                            const void*, cudaDataType, int, long long, const void*, void*,
                                            cudaDataType, int, long long, int, cublasComputeType_t,
                                            cublasGemmAlgo_t);

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                            int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                            const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm) {
  const cublasStatus_t status =
      real<GemmEx>("cublasGemmEx")(handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, b, b_type, ldb, beta,
                                   c, c_type, ldc, compute, algorithm);
  if (status == CUBLAS_STATUS_SUCCESS) offer_on_device(handle, c, c_type, m, n, ldc, 0);
  return status;
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a,
                                          cublasOperation_t op_b, int m, int n, int k, const void* alpha,
                                          const void* a, cudaDataType a_type, int lda, long long a_stride,
                                          const void* b, cudaDataType b_type, int ldb, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int batches, cublasComputeType_t compute,
                                          cublasGemmAlgo_t algorithm) {
  const cublasStatus_t status = real<GemmStridedBatchedEx>("cublasGemmStridedBatchedEx")(
      handle, op_a, op_b, m, n, k, alpha, a, a_type, lda, a_stride, b, b_type, ldb, b_stride, beta, c, c_type,
      ldc, c_stride, batches, compute, algorithm);
  if (status == CUBLAS_STATUS_SUCCESS && batches > 0)
    offer_on_device(handle, c, c_type, m, n, ldc, (batches - 1) * c_stride);
  return status;
}

#endif

}  // extern "C"
// NOLINTEND(readability-*,misc-use-internal-linkage)
