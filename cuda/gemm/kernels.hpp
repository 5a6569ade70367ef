#pragma once

// The kernels of dense products, for host code.

#include <cstddef>

#include <cuda_runtime_api.h>

#include "gemm/fold.hpp"
#include "gemm/settle.hpp"

namespace checkmat::detail {

/// Whether a fold can move 16 bytes at a time, and so make its copy too.
[[nodiscard]] bool folds_vectors(const Fold& fold);

void launch_fold(const Fold& fold, cudaStream_t stream);

template <Job J>
void launch_job(const J& job, int multiprocessors, cudaStream_t stream);

/// The kernel that runs Settle in one precision, on the current device.
class SettleKernel {
 public:
  explicit SettleKernel(Precision precision);

  [[nodiscard]] bool has_tiles() const { return stages_ > 0; }

  /// `tallies` has room for two from each block.
  void launch(const Settle& settle, int blocks, std::byte* tallies, cudaStream_t stream) const;

 private:
  const void* kernel_;
  int stages_ = 0;
};

}  // namespace checkmat::detail
