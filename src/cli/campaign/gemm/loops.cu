#include "cli/screen/steps.hpp"
#include "device_call.hpp"
#include "loops.hpp"
#include "steps.hpp"

namespace checkmat::cli {
namespace {

constexpr int threads = 128;

unsigned blocks_for(Size count) {
  return static_cast<unsigned>(detail::least(detail::divide_up(count, threads), Size{16384}));
}

__device__ Size first_index() { return Size{blockIdx.x} * threads + threadIdx.x; }
__device__ Size index_stride() { return Size{gridDim.x} * threads; }

/// Numbers that are not negative sort as their bits do.
__device__ void raise_to(double* largest, double value) {
  if (value > 0) atomicMax(reinterpret_cast<unsigned long long*>(largest), detail::to_bits(value));
}

template <std::invocable<Size> Step>
__global__ void __launch_bounds__(threads) run_step(Size count, Step step) {
  for (Size index = first_index(); index < count; index += index_stride()) step(index);
}

__global__ void __launch_bounds__(threads) compare_all(Compare compare, Errors* out) {
  Errors largest;
  for (Size place = first_index(); place < compare.c.size(); place += index_stride())
    largest.merge(compare(place));
  raise_to(&out->over_block_rms, largest.over_block_rms);
  raise_to(&out->over_scale, largest.over_scale);
}

}  // namespace

template <std::invocable<Size> Step>
void for_each(const Cuda& gpu, Size count, const Step& step) {
  const detail::CurrentDevice current{gpu.device()};
  run_step<<<blocks_for(count), threads, 0, gpu.stream()>>>(count, step);
  detail::check(cudaGetLastError(), "to launch a kernel");
}

template void for_each(const Cuda&, Size, const Draw&);
template void for_each(const Cuda&, Size, const Gather&);
template void for_each(const Cuda&, Size, const Reference&);
template void for_each(const Cuda&, Size, const WindowRms&);
template void for_each(const Cuda&, Size, const Probe&);
template void for_each(const Cuda&, Size, const FillUniform&);
template void for_each(const Cuda&, Size, const CountDifferences&);

void find_largest(const Cuda& gpu, const Compare& compare, Errors* out) {
  const detail::CurrentDevice current{gpu.device()};
  detail::check(cudaMemsetAsync(out, 0, sizeof(Errors), gpu.stream()), "judging a product");
  compare_all<<<blocks_for(compare.c.size()), threads, 0, gpu.stream()>>>(compare, out);
  detail::check(cudaGetLastError(), "judging a product");
}

}  // namespace checkmat::cli
