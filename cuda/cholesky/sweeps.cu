// A triangular solve is one kernel, whose blocks work their way up or down the tree.

#include "cholesky/tile_sweep.cuh"
#include "cholesky/warp_sweep.cuh"
#include "device_call.hpp"

namespace checkmat::detail {
namespace {

constexpr int sweep_threads = sweep_warps * warp_size;

template <Real T, int W, bool Forward>
__global__ void __launch_bounds__(sweep_threads, W == 1 ? 3 : 2)
    sweep_fronts(const __grid_constant__ SweepLaunch<T> launch) {
  __shared__ SweepMemory<T, W, Forward> memory;
  if (*launch.data.damage != 0) return;
  const Task task = launch.tasks[launch.first + blockIdx.x];
  if (task.col != Task::group) {
    TileSweep<T, W, Forward> tiles{launch, task.front, memory};
    if constexpr (Forward) tiles.forward(task.row);
    if constexpr (!Forward) tiles.backward(task.col);
  } else if (warp_rank() < task.row) {
    WarpFront<T, W> front{launch, launch.tasks[task.front + warp_rank()].front};
    if constexpr (Forward) front.forward();
    if constexpr (!Forward) front.backward();
  }
}

}  // namespace

template <Real T>
void launch_sweep(const SweepLaunch<T>& launch, Size count, bool forward, cudaStream_t stream) {
  const auto narrow = forward ? sweep_fronts<T, 1, true> : sweep_fronts<T, 1, false>;
  const auto wide = forward ? sweep_fronts<T, sweep_width, true> : sweep_fronts<T, sweep_width, false>;
  (launch.data.width == 1 ? narrow
                          : wide)<<<static_cast<unsigned>(count), sweep_threads, 0, stream>>>(launch);
  check(cudaGetLastError(), "to launch a kernel");
}

template void launch_sweep(const SweepLaunch<float>&, Size, bool, cudaStream_t);
template void launch_sweep(const SweepLaunch<double>&, Size, bool, cudaStream_t);

}  // namespace checkmat::detail
