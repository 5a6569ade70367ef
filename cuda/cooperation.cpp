#include "ops/cooperation.hpp"

#include <checkmat/backend/cuda.hpp>

#include "handles.hpp"

namespace checkmat::detail {
namespace {

/// cudaMallocHost, which aligns to 256 bytes.
class PinnedResource final : public std::pmr::memory_resource {
 public:
  explicit PinnedResource(int device) : device_{device} {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const CurrentDevice current{device_};
    return make_pinned(bytes).release();
  }

  void do_deallocate(void* address, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    cudaFreeHost(address);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  int device_;
};

/// A second stream. Its copies and host functions overlap the kernels of the first, and a graph can capture
/// them.
class SideStream {
 public:
  explicit SideStream(const CudaRuntime& runtime)
      : device_{runtime.device()}, main_{runtime.stream()}, memory_{device_} {
    const CurrentDevice current{device_};
    side_ = make_stream_beside(main_);
    reached_ = make_event();
  }

  [[nodiscard]] std::pmr::memory_resource* host_memory() { return &memory_; }
  void fork() { order(main_, side_.get()); }
  void join() { order(side_.get(), main_); }
  void drain() { cudaStreamSynchronize(side_.get()); }

  void copy(void* to, const void* from, std::size_t bytes) {
    const CurrentDevice current{device_};
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, side_.get()), "to copy");
  }

  void call(void (*task)(void*), void* argument) {
    const CurrentDevice current{device_};
    check(cudaLaunchHostFunc(side_.get(), task, argument), "to enqueue the CPU's part");
  }

 private:
  void order(cudaStream_t first, cudaStream_t then) {
    const CurrentDevice current{device_};
    check(cudaEventRecord(reached_.get(), first), "to record an event");
    check(cudaStreamWaitEvent(then, reached_.get()), "to wait for an event");
  }

  int device_;
  cudaStream_t main_;
  PinnedResource memory_;
  StreamHandle side_;
  EventHandle reached_;
};

}  // namespace

template <Real T>
std::unique_ptr<CooperationPlan<T>> make_cooperation(StoredMatrix<Cuda, T>& matrix) {
  return std::make_unique<Cooperator<Cuda, T, SideStream>>(matrix);
}

template std::unique_ptr<CooperationPlan<float>> make_cooperation(StoredMatrix<Cuda, float>&);
template std::unique_ptr<CooperationPlan<double>> make_cooperation(StoredMatrix<Cuda, double>&);

}  // namespace checkmat::detail
