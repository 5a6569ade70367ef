#pragma once

#include <cuda_runtime_api.h>

#include "gemm/verdict.hpp"

namespace checkmat::detail::preload {

/// Enqueues the addition of one call to a total that other streams add to as well.
void launch_count(Workload* total, double flops, cudaStream_t stream);

}  // namespace checkmat::detail::preload
