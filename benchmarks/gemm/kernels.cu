#include "gemm/kernels.hpp"

namespace checkmat::bench {
namespace {

constexpr int block_size = 256;

__device__ double load(const Stack& x, Size offset) {
  if (x.storage == Storage::f64) return static_cast<const double*>(x.data)[offset];
  if (x.storage == Storage::f32) return static_cast<const float*>(x.data)[offset];
  if (x.storage == Storage::f16) return static_cast<float>(static_cast<const Half*>(x.data)[offset]);
  return static_cast<float>(static_cast<const BFloat16*>(x.data)[offset]);
}

__device__ void store(const Stack& x, Size offset, double value) {
  const auto single = static_cast<float>(value);
  if (x.storage == Storage::f64) static_cast<double*>(x.data)[offset] = value;
  if (x.storage == Storage::f32) static_cast<float*>(x.data)[offset] = single;
  if (x.storage == Storage::f16) static_cast<Half*>(x.data)[offset] = Half{single};
  if (x.storage == Storage::bf16) static_cast<BFloat16*>(x.data)[offset] = BFloat16{single};
}

struct Place {
  Size row;
  Size col;
  Size batch;
};

__device__ Place place_of(const Stack& x, Size offset) {
  const Size batch = offset / (x.rows * x.cols);
  const Size within = offset % (x.rows * x.cols);
  if (x.layout == Layout::column_major) return {within % x.rows, within / x.rows, batch};
  return {within / x.cols, within % x.cols, batch};
}

__device__ Size offset_of(const Stack& x, Place at) {
  return at.batch * x.rows * x.cols +
         (x.layout == Layout::column_major ? at.row + at.col * x.rows : at.row * x.cols + at.col);
}

__global__ void fill_kernel(Stack x, detail::FamilyOperands family, bool right) {
  const Size offset = Size{blockIdx.x} * block_size + threadIdx.x;
  if (offset >= x.size()) return;
  const Place at = place_of(x, offset);
  store(x, offset,
        right ? family.b(at.row, at.col + at.batch * x.cols) : family.a(at.row + at.batch * x.rows, at.col));
}

/// One block for each probe.
__global__ void probe_kernel(Stack a, Stack b, Stack c, Probe* probes) {
  Probe& result = probes[blockIdx.x];
  const Place at = place_of(c, result.element);
  double sum = 0;
  double magnitude = 0;
  double squares = 0;
  for (Size l = threadIdx.x; l < a.cols; l += block_size) {
    const double term =
        load(a, offset_of(a, {at.row, l, at.batch})) * load(b, offset_of(b, {l, at.col, at.batch}));
    sum += term;
    magnitude += fabs(term);
    squares += term * term;
  }
  if (threadIdx.x == 0) result.stored = load(c, result.element);
  atomicAdd(&result.sum, sum);
  atomicAdd(&result.magnitude, magnitude);
  atomicAdd(&result.squares, squares);
}

}  // namespace

cudaError_t fill(cudaStream_t stream, const Stack& x, const detail::FamilyOperands& family, bool right) {
  const auto blocks = static_cast<unsigned>((x.size() + block_size - 1) / block_size);
  fill_kernel<<<blocks, block_size, 0, stream>>>(x, family, right);
  return cudaGetLastError();
}

cudaError_t probe(cudaStream_t stream, const Stack& a, const Stack& b, const Stack& c, Probe* probes,
                  Size count) {
  probe_kernel<<<static_cast<unsigned>(count), block_size, 0, stream>>>(a, b, c, probes);
  return cudaGetLastError();
}

}  // namespace checkmat::bench
