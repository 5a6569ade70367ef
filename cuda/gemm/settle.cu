#include <algorithm>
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
    settle_product(const __grid_constant__ Settle settle, std::byte* tallies, bool large) {
  GridTeam team{tallies};
  BlockTiles<P> worker{large};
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
  compiled_for_ = attributes.ptxVersion;
  if (compiled_for_ < 80) return;
  int device = 0;
  int room = 0;
  check(cudaGetDevice(&device), "to find a GPU");
  check(cudaDeviceGetAttribute(&room, cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
        "to read the GPU's properties");
  room -= static_cast<int>(attributes.sharedSizeBytes);
  large_ = compiled_for_ >= 90 && room >= LargeRing::bytes;
  const int dots = precision == Precision::f64 ? sizeof(TileDots<double>) : sizeof(TileDots<float>);
  const int needed = std::max(large_ ? LargeRing::bytes : SmallRing::bytes, dots);
  if (needed > room) return;
  check(cudaFuncSetAttribute(kernel_, cudaFuncAttributeMaxDynamicSharedMemorySize, needed),
        "to reserve shared memory");
  shared_bytes_ = static_cast<std::size_t>(needed);
}

void SettleKernel::launch(const Settle& settle, int blocks, std::byte* tallies, cudaStream_t stream) const {
  bool large = large_;
  std::array<void*, 3> arguments{const_cast<Settle*>(&settle), static_cast<void*>(&tallies), &large};
  check(cudaLaunchCooperativeKernel(kernel_, dim3{static_cast<unsigned>(blocks)}, dim3{tile_threads},
                                    arguments.data(), shared_bytes_, stream),
        "to launch a kernel");
}

}  // namespace checkmat::detail
