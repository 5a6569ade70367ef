#pragma once

#include <optional>

#include <cublas_v2.h>

#include "gemm/foreign.hpp"

namespace checkmat::detail::preload {

/// A call to cuBLAS or cuBLASLt.
struct GpuCall {
  const void* caller = nullptr;
  cudaStream_t stream = nullptr;
  ProductLabel label{};
  bool is_complex = false;

  /// None if the call cannot be checked. Its α and β are not yet filled in.
  std::optional<ForeignProduct> product{};
  const void* alpha = nullptr;
  const void* beta = nullptr;
  bool scalars_on_device = false;

  bool may_round_partial_sums = false;  ///< to the type of the result
  int stated_partial_sums = 1;          ///< as many as the caller's algorithm says, if it does
  bool asks_for_tensor_cores = false;   ///< by its algorithm, which before Ampere allows FP16 for FP32
};

/// What a call says about its numbers.
struct Arithmetic {
  cudaDataType a = CUDA_R_32F;
  cudaDataType b = CUDA_R_32F;
  cudaDataType result = CUDA_R_32F;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  unsigned math = CUBLAS_DEFAULT_MATH;  ///< the handle's mode, if it has one
};

/// Sets the call's precision, and gives it a product with the types alone, if there are thresholds for them.
void choose_precision(GpuCall& call, const Arithmetic& arithmetic);

/// Makes the call through `forward`, which sets `status`; checks it if it can and should; and counts it.
void run_on_gpu(const GpuCall& call, Callback forward, const cublasStatus_t& status);

}  // namespace checkmat::detail::preload
