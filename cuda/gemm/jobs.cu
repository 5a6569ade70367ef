#include "chain.cuh"
#include "gemm/kernels.hpp"
#include "team.cuh"

namespace checkmat::detail {
namespace {

constexpr int job_threads = 256;

template <Job J>
__global__ void __launch_bounds__(job_threads) run_job(const __grid_constant__ J job) {
  if constexpr (DigestingJob<J>) {
    Digest share = 0;
    GridTeam::for_each(job.work(), [&](Size item) { share += job(item); });
    if (job.digest != nullptr) add_from_warp(job.digest, share);
  } else {
    GridTeam::for_each(job.work(), job);
  }
}

template <Real S>
__global__ void __launch_bounds__(job_threads / 2) compare_sums(const __grid_constant__ CompareSums sums) {
  follow_previous_kernel();
  GridTeam team{nullptr};
  sums.compare<S>(team);
}

}  // namespace

void launch_comparison(const CompareSums& sums, Chain chain) {
  const Size items = greatest(sums.work(), sums.sums.levels.words_for(sums.batches) / 8);
  const auto blocks = static_cast<unsigned>(least<Size>(divide_up(items, job_threads / 2), 1 << 16));
  const auto kernel = sums.sums.found.storage == Storage::f64 ? compare_sums<double> : compare_sums<float>;
  launch_chained(kernel, blocks, job_threads / 2, chain, sums);
}

template <Job J>
void launch_job(const J& job, int multiprocessors, cudaStream_t stream) {
  const auto blocks =
      static_cast<unsigned>(least(divide_up(job.work(), job_threads), 8 * Size{multiprocessors}));
  run_job<<<blocks, job_threads, 0, stream>>>(job);
  check(cudaGetLastError(), "to launch a kernel");
}

template void launch_job(const CopyMatrix&, int, cudaStream_t);
template void launch_job(const DropUnfinished&, int, cudaStream_t);
template void launch_job(const Inject&, int, cudaStream_t);
template void launch_job(const LogVerdict&, int, cudaStream_t);

}  // namespace checkmat::detail
