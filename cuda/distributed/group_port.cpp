// How a device group reaches a GPU: pinned staging, and a stream for each direction beside the context's own.

#include <cstddef>
#include <memory>

#include <checkmat/backend/detail/cuda_runtime.hpp>

#include "checkpoint/store_digest.hpp"
#include "distributed/group/port.hpp"
#include "handles.hpp"

namespace checkmat::detail::group {
namespace {

class GpuPort final : public PortOn<CudaRuntime> {
 public:
  using PortOn::PortOn;

  /// Of the whole memory and not of what is free, so that the tiling repeats.
  [[nodiscard]] Size default_memory_bytes() const override {
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, runtime().device()), "to read the GPU's properties");
    return static_cast<Size>(properties.totalGlobalMem / 4);
  }

  void begin() override {
    const CurrentDevice current{runtime().device()};
    cudaStreamCaptureStatus capturing{};
    check(cudaStreamIsCapturing(runtime().stream(), &capturing), "to look at the stream");
    if (capturing != cudaStreamCaptureStatusNone)
      throw InvalidArgument{"stream", "is being captured, and a graph cannot hold a group's product"};
    if (!up_) up_ = make_stream_beside(runtime().stream());
    if (!down_) down_ = make_stream_beside(runtime().stream());
    if (digests_.size() == 0) digests_ = {unowned(runtime().memory()), Size{subjects}};
    runtime().zero(digests_.data(), digests_.size_bytes());
    runtime().synchronize();
  }

  Memory allocate_staging(Size bytes) override {
    const CurrentDevice current{runtime().device()};
    const std::shared_ptr<void> pinned = make_pinned(static_cast<std::size_t>(bytes));
    return {pinned, static_cast<std::byte*>(pinned.get())};
  }

  void upload(std::byte* to, ByteSpan from) override {
    const CurrentDevice current{runtime().device()};
    check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice, up_.get()), "to upload");
  }

  void download(std::byte* to, ByteSpan from) override {
    const CurrentDevice current{runtime().device()};
    check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyDeviceToHost, down_.get()), "to download");
  }

  void wait() override {
    const CurrentDevice current{runtime().device()};
    const cudaError_t sent = cudaStreamSynchronize(up_.get());
    const cudaError_t fetched = cudaStreamSynchronize(down_.get());
    check(sent, "to upload");
    check(fetched, "to download");
  }

  void take_digest(Subject subject, ByteSpan region) override {
    const CurrentDevice current{runtime().device()};
    enqueue_file_digest(runtime(), region, nullptr, digests_.data() + subject);
  }

  Digests digests() override {
    Digests taken{};
    runtime().download(taken.data(), digests_.data(), sizeof(taken));
    runtime().zero(digests_.data(), digests_.size_bytes());  // the kernel adds to them
    return taken;
  }

 private:
  StreamHandle up_;
  StreamHandle down_;
  Buffer<Digest, Device> digests_;
};

}  // namespace

std::shared_ptr<Port> make_port(const std::shared_ptr<CudaRuntime>& runtime) {
  return std::make_shared<GpuPort>(runtime);
}

}  // namespace checkmat::detail::group
