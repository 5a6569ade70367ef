#pragma once

#include <cuda_runtime_api.h>

namespace checkmat::detail {

/// A stream, and whether the kernels were compiled to start before their predecessors end: see chain.cuh.
struct Chain {
  cudaStream_t stream = nullptr;
  bool overlaps = false;
};

}  // namespace checkmat::detail
