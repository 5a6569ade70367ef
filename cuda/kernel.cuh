#pragma once

#include <cstddef>

#include <checkmat/backend/detail/cuda_runtime.hpp>

#include "team.cuh"

namespace checkmat::detail {

template <Program P>
inline constexpr int block_limit = max_block_threads;

template <NarrowProgram P>
inline constexpr int block_limit<P> = P::block_threads;

/// Every kernel of the library is this one, over some Program.
template <Program P>
__global__ void __launch_bounds__(block_limit<P>, 1)
    run_program(const __grid_constant__ P program, std::byte* scratch) {
  static_assert(block_limit<P> >= min_block_threads);
  GridTeam team{scratch + max_result_bytes};
  const typename P::Result result = program(team);
  if (GridTeam::leader()) *reinterpret_cast<typename P::Result*>(scratch) = result;
}

template <Program P>
const void* CudaRuntime::kernel_of() {
  return reinterpret_cast<const void*>(&run_program<P>);
}

}  // namespace checkmat::detail

#define CHECKMAT_KERNEL(...) template const void* CudaRuntime::kernel_of<__VA_ARGS__>()
