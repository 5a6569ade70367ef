// How a checkpoint store reaches a GPU's memory.

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <checkmat/core/buffer.hpp>

#include "checkpoint/store/region_port.hpp"
#include "handles.hpp"
#include "store_digest.hpp"

namespace checkmat::detail {
namespace {

class DevicePort final : public RegionPort {
 public:
  DevicePort(std::shared_ptr<CudaRuntime> runtime, std::optional<Size> max_device_bytes)
      : runtime_{std::move(runtime)}, max_device_bytes_{max_device_bytes} {
    const CurrentDevice current{runtime_->device()};
    side_ = make_stream_beside(runtime_->stream());
    sealed_ = make_event();
  }

  DevicePort(const DevicePort&) = delete;
  DevicePort& operator=(const DevicePort&) = delete;

  /// A vetoed or failed save may have left copies in either stream.
  ~DevicePort() override {
    const CurrentDevice current{runtime_->device()};
    cudaEventSynchronize(sealed_.get());
    cudaStreamSynchronize(side_.get());
  }

  void begin(std::size_t slots) override {
    const CurrentDevice current{runtime_->device()};
    cudaStreamCaptureStatus capturing{};
    check(cudaStreamIsCapturing(runtime_->stream(), &capturing), "to look at the stream");
    if (capturing != cudaStreamCaptureStatusNone)
      throw InvalidArgument{"context", "its stream is being captured, and a graph cannot hold a checkpoint"};
    wait_for_seal();
    check(cudaStreamSynchronize(side_.get()), "to download");
    if (slots > slots_.size()) {
      digests_ = {memory(), static_cast<Size>(slots)};
      host_digests_ = make_pinned(digests_.size_bytes());
      slots_.resize(slots);
    }
    runtime_->zero(digests_.data(), digests_.size_bytes());
  }

  void capture(std::size_t slot, ByteSpan region, Capture how) override {
    const CurrentDevice current{runtime_->device()};
    Held& held = slots_[slot];
    if (how == Capture::copy) make_room(held, region.size());
    std::byte* const on_device = how == Capture::copy ? held.on_device.data() : nullptr;
    held.on_host = how == Capture::copy && on_device == nullptr;
    std::byte* const copy = held.on_host ? static_cast<std::byte*>(held.pinned.get()) : on_device;
    held.bytes = {how == Capture::copy ? copy : region.data(), region.size()};

    enqueue_file_digest(*runtime_, region, on_device, digests_.data() + slot);
    if (held.on_host && !region.empty()) {
      check(cudaMemcpyAsync(copy, region.data(), region.size(), cudaMemcpyDefault, runtime_->stream()),
            "to download");
    } else if (how != Capture::digest_only) {
      widen_relays(least(region.size(), checkpoint_chunk_bytes));
    }
  }

  void seal() override {
    const CurrentDevice current{runtime_->device()};
    if (!slots_.empty()) {
      check(cudaMemcpyAsync(host_digests_.get(), digests_.data(), digests_.size_bytes(), cudaMemcpyDefault,
                            runtime_->stream()),
            "to download");
    }
    check(cudaEventRecord(sealed_.get(), runtime_->stream()), "to record an event");
  }

  /// Or the thread would open GPU 0 too, and its waits would spoil a graph that the caller is capturing.
  void adopt_thread() override {
    check(cudaSetDevice(runtime_->device()), "to choose a GPU");
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    check(cudaThreadExchangeStreamCaptureMode(&mode), "to set up a thread");
  }

  std::optional<Digest> digest(std::size_t slot) override {
    const CurrentDevice current{runtime_->device()};
    wait_for_seal();
    return static_cast<const Digest*>(host_digests_.get())[slot];
  }

  /// One chunk travels while the sink has the one before.
  void read(std::size_t slot, const Sink& sink) override {
    const CurrentDevice current{runtime_->device()};
    wait_for_seal();
    const ByteSpan bytes = slots_[slot].bytes;
    if (slots_[slot].on_host) {
      for_each_chunk(bytes, sink);
      return;
    }
    const auto relay = [&](std::size_t offset) {
      return relays_.at(offset / checkpoint_chunk_bytes % 2).get();
    };
    const auto fetch = [&](std::size_t offset) {
      if (offset >= bytes.size()) return;
      check(
          cudaMemcpyAsync(relay(offset), &bytes[offset], least(checkpoint_chunk_bytes, bytes.size() - offset),
                          cudaMemcpyDefault, side_.get()),
          "to download");
    };
    fetch(0);
    for_each_chunk(bytes, [&](ByteSpan chunk, std::size_t offset) {
      check(cudaStreamSynchronize(side_.get()), "to download");
      fetch(offset + chunk.size());
      sink({static_cast<const std::byte*>(relay(offset)), chunk.size()}, offset);
    });
  }

  void write(std::byte* to, ByteSpan from) override { runtime_->upload(to, from.data(), from.size()); }
  void synchronize() override { runtime_->synchronize(); }

 private:
  /// A region as it was captured, and the room for its copy: on the device, or else pinned.
  struct Held {
    ByteSpan bytes;
    bool on_host = false;
    std::size_t room = 0;
    Buffer<std::byte, Device> on_device;
    PinnedMemory pinned;
  };

  [[nodiscard]] std::shared_ptr<std::pmr::memory_resource> memory() const {
    return {runtime_, runtime_->memory()};
  }

  void wait_for_seal() const { check(cudaEventSynchronize(sealed_.get()), "while running"); }

  [[nodiscard]] bool device_can_spare(Size bytes) const {
    Size held = 0;
    for (const Held& slot : slots_) held += slot.on_device.size();
    if (max_device_bytes_) return held + bytes <= *max_device_bytes_;
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "to ask for its free memory");
    return held + bytes <= (static_cast<Size>(free) + held) / 2;
  }

  void make_room(Held& held, std::size_t bytes) {
    if (bytes <= held.room) return;
    held = {};
    const Size padded = divide_up(static_cast<Size>(bytes), 16) * 16;
    try {
      if (device_can_spare(padded)) held.on_device = {memory(), padded};
    } catch (const OutOfMemory&) {
      held.on_device = {};  // the caller's own allocator may have less than the device
    }
    if (held.on_device.size() == 0) held.pinned = make_pinned(bytes);
    held.room = bytes;
  }

  void widen_relays(std::size_t bytes) {
    if (bytes <= relay_bytes_) return;
    for (PinnedMemory& relay : relays_) relay = make_pinned(bytes);
    relay_bytes_ = bytes;
  }

  std::shared_ptr<CudaRuntime> runtime_;
  std::optional<Size> max_device_bytes_;
  StreamHandle side_;
  EventHandle sealed_;
  std::vector<Held> slots_;
  Buffer<Digest, Device> digests_;
  PinnedMemory host_digests_;
  std::array<PinnedMemory, 2> relays_;
  std::size_t relay_bytes_ = 0;
};

}  // namespace

std::unique_ptr<StoreCore> open_store(const std::shared_ptr<CudaRuntime>& runtime,
                                      const std::filesystem::path& folder, CheckpointOptions options) {
  auto port = std::make_unique<DevicePort>(runtime, options.max_device_bytes);
  return open_store(std::move(port), folder, std::move(options));
}

}  // namespace checkmat::detail
