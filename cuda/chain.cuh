#pragma once

// Short kernels in a row spend much of their time starting. From compute capability 9.0 on, one may start
// while the one before it runs, and wait for its results inside.

#include <cstddef>

#include <checkmat/core/view.hpp>

#include "chain.hpp"
#include "device_call.hpp"

namespace checkmat::detail {

/// A kernel that launch_chained() starts must call this before it touches memory that any kernel writes.
__device__ __forceinline__ void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <Plain Argument>
void launch_chained(void (*kernel)(Argument), unsigned blocks, unsigned threads, Chain chain,
                    const Argument& argument, std::size_t shared_bytes = 0) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{dim3{blocks}, dim3{threads}, shared_bytes,
                                  chain.stream, &early,        chain.overlaps ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, argument), "to launch a kernel");
}

}  // namespace checkmat::detail
