#include "cholesky/vendor.hpp"

#include <algorithm>
#include <concepts>

namespace checkmat::detail {

VendorStreams::VendorStreams(cudaStream_t main, std::byte* workspace) : main_{main}, workspace_{workspace} {
  for (StreamHandle& stream : streams_) stream = make_stream_beside(main);
}

template <Real T>
void VendorStreams::multiply(const PanelProduct<T>& p) {
  const std::size_t lane = started_ % count;
  cudaStream_t stream = streams_.at(lane).get();
  if (started_ == 0) check(cudaEventRecord(event_.get(), main_), "to record an event");
  if (started_ < count) check(cudaStreamWaitEvent(stream, event_.get()), "to wait for an event");
  ++started_;
  check(cublasSetStream(handle_.get(), stream), "to take a stream");
  check(cublasSetWorkspace(handle_.get(), workspace_ + lane * workspace_bytes, workspace_bytes),
        "to take a workspace");

  constexpr bool f64 = std::same_as<T, double>;
  constexpr cudaDataType type = f64 ? CUDA_R_64F : CUDA_R_32F;
  const T alpha = -1;
  const T beta = 0;
  const auto narrow = [](Size n) { return static_cast<int>(n); };
  check(cublasGemmEx(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_T, narrow(p.m), narrow(p.n), narrow(p.k), &alpha,
                     p.a, type, narrow(p.leading), p.a, type, narrow(p.leading), &beta, p.c, type,
                     narrow(p.c_leading), f64 ? types_.f64 : types_.f32, CUBLAS_GEMM_DEFAULT),
        "to multiply");
}

void VendorStreams::join() {
  for (std::size_t lane = 0; lane < std::min(started_, count); ++lane) {
    check(cudaEventRecord(event_.get(), streams_.at(lane).get()), "to record an event");
    check(cudaStreamWaitEvent(main_, event_.get()), "to wait for an event");
  }
  started_ = 0;
}

template void VendorStreams::multiply(const PanelProduct<float>&);
template void VendorStreams::multiply(const PanelProduct<double>&);

}  // namespace checkmat::detail
