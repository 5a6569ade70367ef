#include "device_call.hpp"
#include "preload/gpu/count_launch.hpp"

namespace checkmat::detail::preload {
namespace {

__global__ void count_call(Workload* total, double flops) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total->calls), 1ULL);
  atomicAdd(&total->flops, flops);
}

}  // namespace

void launch_count(Workload* total, double flops, cudaStream_t stream) {
  cudaGetLastError();
  count_call<<<1, 1, 0, stream>>>(total, flops);
  check(cudaGetLastError(), "to launch a kernel");
}

}  // namespace checkmat::detail::preload
