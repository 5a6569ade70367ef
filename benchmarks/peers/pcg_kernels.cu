#include "peers/pcg_kernels.hpp"

namespace checkmat::bench {
namespace {

constexpr int block_size = 256;

/// Each thread loads this many elements before it stores one, which it takes to reach the memory's bandwidth.
constexpr int unroll = 4;

unsigned blocks_for(Size count, int per_block) {
  return static_cast<unsigned>((count + per_block - 1) / per_block);
}

__global__ void invert_diagonal_kernel(Index n, const std::int32_t* offsets, const Index* columns,
                                       const double* values, double* d) {
  const Size i = Size{blockIdx.x} * block_size + threadIdx.x;
  if (i >= n) return;
  double diagonal = 0;
  for (std::int32_t k = offsets[i]; k < offsets[i + 1]; ++k) {
    if (columns[k] == i) diagonal += values[k];
  }
  d[i] = 1 / diagonal;
}

__global__ void precondition_kernel(Index n, const double* d, const double* r, double* z) {
  const Size first = Size{blockIdx.x} * block_size * unroll + threadIdx.x;
  double products[unroll];
  for (int k = 0; k < unroll; ++k) {
    const Size i = first + Size{k} * block_size;
    products[k] = i < n ? d[i] * r[i] : 0;
  }
  for (int k = 0; k < unroll; ++k) {
    const Size i = first + Size{k} * block_size;
    if (i < n) z[i] = products[k];
  }
}

__global__ void update_alpha_kernel(PcgScalars* s) {
  s->alpha = s->converged ? 0 : s->rz / s->pq;
  s->minus_alpha = -s->alpha;
}

__global__ void update_beta_kernel(PcgScalars* s) {
  s->converged = s->rr <= s->target;
  s->beta = s->converged ? 0 : s->next_rz / s->rz;
  s->rz = s->next_rz;
}

}  // namespace

cudaError_t invert_diagonal(cudaStream_t stream, const CsrView<double, std::int32_t, Device>& a, double* d) {
  invert_diagonal_kernel<<<blocks_for(a.rows, block_size), block_size, 0, stream>>>(
      a.rows, a.offsets.data(), a.columns.data(), a.values.data(), d);
  return cudaGetLastError();
}

cudaError_t precondition(cudaStream_t stream, Index n, const double* d, const double* r, double* z) {
  precondition_kernel<<<blocks_for(n, block_size * unroll), block_size, 0, stream>>>(n, d, r, z);
  return cudaGetLastError();
}

cudaError_t update_alpha(cudaStream_t stream, PcgScalars* scalars) {
  update_alpha_kernel<<<1, 1, 0, stream>>>(scalars);
  return cudaGetLastError();
}

cudaError_t update_beta(cudaStream_t stream, PcgScalars* scalars) {
  update_beta_kernel<<<1, 1, 0, stream>>>(scalars);
  return cudaGetLastError();
}

}  // namespace checkmat::bench
