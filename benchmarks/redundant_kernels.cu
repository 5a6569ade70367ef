#include <checkmat/check/detail/digest.hpp>

#include "redundant_kernels.hpp"

namespace checkmat::bench {
namespace {

constexpr unsigned map_block = 256;

unsigned map_blocks(Size n) { return static_cast<unsigned>(detail::divide_up(n, map_block)); }

__device__ Size map_element() { return Size{blockIdx.x} * map_block + threadIdx.x; }

__global__ void quadratic_kernel(const float* x, float* y, Size n, int steps, LaunchFault fault) {
  const Size i = map_element();
  if (i >= n) return;
  float value = x[i];
#pragma unroll 32
  for (int step = 0; step < steps; ++step) value = fmaf(value, value, quadratic_shift);
  if (i >= fault.first && i < fault.first + fault.count) {
    const std::uint64_t noise =
        detail::scramble((std::uint64_t{fault.seed} << 32) + static_cast<std::uint64_t>(i));
    value = __uint_as_float(__float_as_uint(value) ^
                            (fault.flip != 0 ? fault.flip : static_cast<unsigned>(noise)));
  }
  y[i] = value;
}

__global__ void add_vector_kernel(const float* x, float* y, Size n) {
  if (const Size i = map_element(); i < n) y[i] += x[i];
}

__global__ void element_vote_kernel(const float* a, const float* b, const float* c, float* y, Size n) {
  if (const Size i = map_element(); i < n)
    y[i] = __float_as_uint(a[i]) == __float_as_uint(b[i]) ? a[i] : c[i];
}

__global__ void range_kernel(const float* y, Size n, int* alarm) {
  if (const Size i = map_element(); i < n && !(fabsf(y[i]) <= 2)) *alarm = 1;
}

}  // namespace

void iterate_quadratic(cudaStream_t stream, const float* x, DeviceView<float> y, int steps,
                       LaunchFault fault) {
  quadratic_kernel<<<map_blocks(y.size()), map_block, 0, stream>>>(x, y.data(), y.size(), steps, fault);
}

void add_vector(cudaStream_t stream, const float* x, DeviceView<float> y) {
  add_vector_kernel<<<map_blocks(y.size()), map_block, 0, stream>>>(x, y.data(), y.size());
}

void vote_by_element(cudaStream_t stream, const float* a, const float* b, const float* c,
                     DeviceView<float> y) {
  element_vote_kernel<<<map_blocks(y.size()), map_block, 0, stream>>>(a, b, c, y.data(), y.size());
}

void test_range(cudaStream_t stream, DeviceView<const float> y, int* alarm) {
  range_kernel<<<map_blocks(y.size()), map_block, 0, stream>>>(y.data(), y.size(), alarm);
}

}  // namespace checkmat::bench
