#pragma once

// Calls to cuBLAS and cuBLASLt as a program makes them, with the preload library or past it.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cublasLt.h>
#include <cublas_v2.h>

#include "formats/dense_families.hpp"

namespace checkmat::test {

enum class Entry : std::uint8_t { typed, typed_64, strided, ex, strided_ex, lt };

/// What a call multiplies, and how it asks for that. Only cuBLASLt has the last group.
struct GpuForm {
  Entry entry = Entry::ex;
  cudaDataType input = CUDA_R_32F;
  cudaDataType result = CUDA_R_32F;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
  cublasGemmAlgo_t algorithm = CUBLAS_GEMM_DEFAULT;
  int m = 1;
  int n = 1;
  int k = 1;
  int batches = 1;
  int padding = 0;
  bool turn_a = false;
  bool turn_b = false;
  bool repeats_a = false;  ///< with a batch stride of 0
  double alpha = 1;
  double beta = 0;
  bool scalars_on_device = false;
  detail::Family family = detail::Family::normal;

  bool by_rows = false;
  bool c_apart = false;
  cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;

  [[nodiscard]] double flops() const { return 2.0 * m * n * k * batches; }
  [[nodiscard]] std::string text() const;
};

/// A form with its data, its handles and a stream. No member uses Catch2, so any thread may call them.
class GpuCaller {
 public:
  explicit GpuCaller(const GpuForm& wanted);
  GpuCaller(const GpuCaller&) = delete;
  GpuCaller& operator=(const GpuCaller&) = delete;
  ~GpuCaller();

  /// Enqueues the restoring of the output, and then the call.
  [[nodiscard]] cublasStatus_t call(bool preloaded = true);

  /// All of the output's array, once the stream is done.
  [[nodiscard]] std::vector<double> output() const;

  /// Makes the call without the preload library and with it, and returns the largest difference over the rms
  /// of the result: 0 for the same bits, and none if both calls are refused alike.
  [[nodiscard]] std::optional<double> difference();

  /// Those of cuBLASLt's algorithms that split the inner dimension so, and can do this product.
  [[nodiscard]] std::vector<cublasLtMatmulAlgo_t> splitting(int parts,
                                                            cublasLtReductionScheme_t scheme) const;

  GpuForm form;
  cudaStream_t stream = nullptr;
  const cublasLtMatmulAlgo_t* lt_algorithm = nullptr;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Throws unless a CUDA call succeeded.
void must(cudaError_t error);

}  // namespace checkmat::test
