#pragma once

// The kernels of dense products, for host code.

#include <cstddef>

#include <cuda_runtime_api.h>

#include "chain.hpp"
#include "gemm/compare.hpp"
#include "gemm/fold.hpp"
#include "gemm/settle.hpp"

namespace checkmat::detail {

/// Whether a fold can move 16 bytes at a time, and so make its copy too.
[[nodiscard]] bool folds_vectors(const Fold& fold);

void launch_fold(const Fold& fold, Chain chain);

/// result = A·B + β·result in FP64 or FP32, for an aligned, column-major B of up to 32 columns. It needs
/// compute capability 8.0.
void launch_narrow_product(const Problem& problem, Chain chain);

void launch_comparison(const CompareSums& sums, Chain chain);

template <Job J>
void launch_job(const J& job, int multiprocessors, cudaStream_t stream);

/// The kernel that runs Settle in one precision, on the current device.
class SettleKernel {
 public:
  explicit SettleKernel(Precision precision);

  [[nodiscard]] int compiled_for() const { return compiled_for_; }
  [[nodiscard]] bool has_tiles() const { return shared_bytes_ > 0; }

  /// `tallies` has room for two from each block.
  void launch(const Settle& settle, int blocks, std::byte* tallies, cudaStream_t stream) const;

 private:
  const void* kernel_;
  int compiled_for_ = 0;  ///< the compute capability, such as 90
  bool large_ = false;
  std::size_t shared_bytes_ = 0;
};

}  // namespace checkmat::detail
