#pragma once

// cuBLAS and cuSPARSE, set up to do their best.

#include <cstddef>

#include <cublas_v2.h>
#include <cusparse.h>

#include <checkmat/backend/cuda.hpp>

#include "gpu.hpp"
#include "problem.hpp"

namespace checkmat::bench {

inline void check(cublasStatus_t status, std::source_location where = std::source_location::current()) {
  if (status != CUBLAS_STATUS_SUCCESS) fail(cublasGetStatusString(status), where);
}

inline void check(cusparseStatus_t status, std::source_location where = std::source_location::current()) {
  if (status != CUSPARSE_STATUS_SUCCESS) fail(cusparseGetErrorString(status), where);
}

/// Both libraries' handles, on the context's stream. A program makes them once, so they count as no set-up.
class Vendor {
 public:
  explicit Vendor(const Cuda& gpu);

  [[nodiscard]] const Cuda& gpu() const { return gpu_; }
  [[nodiscard]] cudaStream_t stream() const { return gpu_.stream(); }
  [[nodiscard]] cublasHandle_t blas() const { return blas_.get(); }
  [[nodiscard]] cusparseHandle_t sparse() const { return sparse_.get(); }

 private:
  Cuda gpu_;
  Buffer<std::byte, Device> blas_workspace_;
  Owned<cublasHandle_t, cublasDestroy> blas_;
  Owned<cusparseHandle_t, cusparseDestroy> sparse_;
};

}  // namespace checkmat::bench
