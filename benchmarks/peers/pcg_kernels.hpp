#pragma once

// The few steps of the library PCG that no vendor call does well. Each enqueues one kernel and returns the
// launch's status.

#include <cstdint>

#include <cuda_runtime_api.h>

#include <checkmat/formats/csr.hpp>

namespace checkmat::bench {

struct PcgScalars {
  double target = 0;  ///< the r·r that ends the solve
  double rr = 0;
  double rz = 0;
  double next_rz = 0;
  double pq = 0;
  double alpha = 0;
  double minus_alpha = 0;
  double beta = 0;
  bool converged = false;
};

/// dᵢ = 1 / aᵢᵢ
[[nodiscard]] cudaError_t invert_diagonal(cudaStream_t stream, const CsrView<double, std::int32_t, Device>& a,
                                          double* d);

/// zᵢ = dᵢrᵢ
[[nodiscard]] cudaError_t precondition(cudaStream_t stream, Index n, const double* d, const double* r,
                                       double* z);

/// α = r·z / p·q. After convergence it is 0, so that the rest of a graph leaves x alone.
[[nodiscard]] cudaError_t update_alpha(cudaStream_t stream, PcgScalars* scalars);

/// Tests for convergence, and forms β.
[[nodiscard]] cudaError_t update_beta(cudaStream_t stream, PcgScalars* scalars);

}  // namespace checkmat::bench
