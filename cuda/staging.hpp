#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <memory>

#include "device_call.hpp"

namespace checkmat::detail {

/// Uploads pageable memory through two pinned buffers: the host fills one while the other travels.
class Staging {
 public:
  static constexpr std::size_t chunk_bytes = std::size_t{4} << 20;

  Staging() {
    for (Slot& slot : slots_) {
      void* memory = nullptr;
      check(cudaMallocHost(&memory, chunk_bytes), "to pin host memory");
      slot.memory.reset(memory);
      cudaEvent_t event = nullptr;
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "to create an event");
      slot.sent.reset(event);
    }
  }

  void upload(std::byte* to, const std::byte* from, std::size_t bytes, cudaStream_t stream) {
    for (std::size_t done = 0; done < bytes; done += chunk_bytes) {
      const std::size_t length = std::min(chunk_bytes, bytes - done);
      const Slot& slot = slots_[done / chunk_bytes % slots_.size()];
      check(cudaEventSynchronize(slot.sent.get()), "to wait for an upload");
      std::memcpy(slot.memory.get(), from + done, length);
      check(cudaMemcpyAsync(to + done, slot.memory.get(), length, cudaMemcpyHostToDevice, stream),
            "to upload");
      check(cudaEventRecord(slot.sent.get(), stream), "to record an event");
    }
  }

 private:
  struct Slot {
    std::unique_ptr<void, decltype(&cudaFreeHost)> memory{nullptr, cudaFreeHost};
    std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> sent{nullptr, cudaEventDestroy};
  };

  std::array<Slot, 2> slots_;
};

}  // namespace checkmat::detail
