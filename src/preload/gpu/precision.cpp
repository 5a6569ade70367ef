// Which of the library's precisions a call has. When in doubt it is the coarser one, or none: thresholds that
// are too tight would replace right elements.

#include <algorithm>
#include <array>

#include "cublas_call.hpp"
#include "preload/gpu/call.hpp"

namespace checkmat::detail::preload {
namespace {

std::optional<Storage> storage_for(cudaDataType type) {
  constexpr std::array types{CUDA_R_64F, CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF};
  const auto* const found = std::ranges::find(types, type);
  return found == types.end() ? std::nullopt : std::optional{static_cast<Storage>(found - types.begin())};
}

// The bits of a math mode. Older headers lack the names of the emulations.
constexpr unsigned basic_modes = 3;
constexpr unsigned emulated_f32 = 4;
constexpr unsigned emulated_f64 = 8;

std::optional<Precision> in_double(const Arithmetic& x) {
  static const bool emulates = CublasTypes::is_switched_on("CUBLAS_EMULATE_DOUBLE_PRECISION");
  const bool native = x.compute == CUBLAS_COMPUTE_64F && !emulates && (x.math & emulated_f64) == 0;
  return native || x.compute == CUBLAS_COMPUTE_64F_PEDANTIC ? std::optional{Precision::f64} : std::nullopt;
}

std::optional<Precision> in_single(const Arithmetic& x) {
  static const bool emulates = CublasTypes::is_switched_on("CUBLAS_EMULATE_SINGLE_PRECISION");
  static const bool forces_tf32 = CublasTypes::is_switched_on("NVIDIA_TF32_OVERRIDE");
  const unsigned mode = x.math & basic_modes;
  if (x.compute == CUBLAS_COMPUTE_32F_PEDANTIC) return Precision::f32;
  if (emulates || (x.math & emulated_f32) != 0 || mode == CUBLAS_TENSOR_OP_MATH) return std::nullopt;
  if (x.compute == CUBLAS_COMPUTE_32F_FAST_TF32) return Precision::tf32;
  if (x.compute != CUBLAS_COMPUTE_32F) return std::nullopt;
  return forces_tf32 || mode == CUBLAS_TF32_TENSOR_OP_MATH ? Precision::tf32 : Precision::f32;
}

std::optional<Precision> in_16_bits(const Arithmetic& x) {
  const bool f16 = x.a == CUDA_R_16F;
  const std::array sums_in_f32{CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_COMPUTE_32F_FAST_TF32,
                               f16 ? CUBLAS_COMPUTE_32F_FAST_16F : CUBLAS_COMPUTE_32F_FAST_16BF};
  if (std::ranges::count(sums_in_f32, x.compute) == 0) return std::nullopt;
  return f16 ? Precision::f16 : Precision::bf16;
}

}  // namespace

void choose_precision(GpuCall& call, const Arithmetic& arithmetic) {
  constexpr std::array complex_types{CUDA_C_64F, CUDA_C_32F, CUDA_C_16F, CUDA_C_16BF, CUDA_C_32I};
  call.is_complex = std::ranges::count(complex_types, arithmetic.result) > 0;

  const std::optional<Storage> input = storage_for(arithmetic.a);
  const std::optional<Storage> result = storage_for(arithmetic.result);
  if (!input || arithmetic.b != arithmetic.a || (result != input && result != widened(*input))) return;
  const std::optional<Precision> precision = input == Storage::f64   ? in_double(arithmetic)
                                             : input == Storage::f32 ? in_single(arithmetic)
                                                                     : in_16_bits(arithmetic);
  if (!precision) return;
  call.label.precision = *precision;
  ForeignProduct& product = call.product.emplace();
  product.call.storage = *input;
  product.call.options.tf32 = precision == Precision::tf32;
  product.result = *result;
}

}  // namespace checkmat::detail::preload
