#pragma once

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

#include <cublas_v2.h>

#include "handles.hpp"

namespace checkmat::detail {

inline void check(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw DeviceError{std::string{"cuBLAS failed "} + doing + ": " + cublasGetStatusString(status)};
}

using CublasHandle = std::unique_ptr<cublasContext, Destroyer<cublasDestroy>>;

[[nodiscard]] inline CublasHandle make_cublas_handle() {
  cublasHandle_t raw = nullptr;
  check(cublasCreate(&raw), "to start");
  CublasHandle handle{raw};
  check(cublasSetMathMode(raw, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "to set its math mode");
  return handle;
}

/// The environment can make cuBLAS round more coarsely than the precision says, which would read as a fault.
/// Its pedantic types ignore that.
struct CublasTypes {
  cublasComputeType_t f32 =
      is_switched_on("NVIDIA_TF32_OVERRIDE") || is_switched_on("CUBLAS_EMULATE_SINGLE_PRECISION")
          ? CUBLAS_COMPUTE_32F_PEDANTIC
          : CUBLAS_COMPUTE_32F;
  cublasComputeType_t f64 =
      is_switched_on("CUBLAS_EMULATE_DOUBLE_PRECISION") ? CUBLAS_COMPUTE_64F_PEDANTIC : CUBLAS_COMPUTE_64F;

  [[nodiscard]] static bool is_switched_on(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr && std::string_view{value} != "0";
  }
};

}  // namespace checkmat::detail
