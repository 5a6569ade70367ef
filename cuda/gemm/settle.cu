#include <array>
#include <cstddef>

#include "device_call.hpp"
#include "gemm/kernels.hpp"
#include "gemm/tiles.cuh"
#include "team.cuh"

namespace checkmat::detail {
namespace {

template <Precision P>
__global__ void __launch_bounds__(tile_threads, 1)
    settle_product(const __grid_constant__ Settle settle, std::byte* tallies, [[maybe_unused]] int stages) {
  GridTeam team{tallies};
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  NoTiles<InputOf<P>> worker;
#else
  extern __shared__ uint4 ring[];
  BlockTiles<P> worker{reinterpret_cast<std::byte*>(ring), stages};
#endif
  settle(team, worker);
}

const void* kernel_for(Precision precision) {
  const std::array kernels{&settle_product<Precision::f64>, &settle_product<Precision::f32>,
                           &settle_product<Precision::tf32>, &settle_product<Precision::f16>,
                           &settle_product<Precision::bf16>};
  return reinterpret_cast<const void*>(kernels.at(static_cast<std::size_t>(precision)));
}

}  // namespace

SettleKernel::SettleKernel(Precision precision) : kernel_{kernel_for(precision)} {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, kernel_), "to load a kernel");
  if (attributes.ptxVersion < 80) return;
  int device = 0;
  int room = 0;
  check(cudaGetDevice(&device), "to find a GPU");
  check(cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
        "to read the GPU's properties");
  stages_ = room - static_cast<int>(attributes.sharedSizeBytes) >= 4 * stage_bytes ? 4 : 2;
  check(cudaFuncSetAttribute(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize, stages_ * stage_bytes),
        "to reserve shared memory");
}

void SettleKernel::launch(const Settle& settle, int blocks, std::byte* tallies, cudaStream_t stream) const {
  int stages = stages_;
  std::array<void*, 3> arguments{const_cast<Settle*>(&settle), static_cast<void*>(&tallies), &stages};
  check(cudaLaunchCooperativeKernel(kernel_, dim3{static_cast<unsigned>(blocks)}, dim3{tile_threads},
                                    arguments.data(), static_cast<std::size_t>(stages) * stage_bytes, stream),
        "to launch a kernel");
}

}  // namespace checkmat::detail
