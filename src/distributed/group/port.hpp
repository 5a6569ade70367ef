#pragma once

// All that a device group asks of a back end. The logic above it is compiled once.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/buffer.hpp>
#include <checkmat/distributed/detail/group_core.hpp>

#include "checkpoint/store/file_digest.hpp"

namespace checkmat::detail::group {

using Memory = std::shared_ptr<std::byte>;

/// What the digests of one step are taken of.
enum Subject : std::uint8_t { of_a, of_b, of_old, of_result, subjects };

using Digests = std::array<Digest, subjects>;

/// One thread at a time uses a port, but not always the same one.
class Port {
 public:
  Port() = default;
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  virtual ~Port() = default;

  [[nodiscard]] virtual Settings& settings() = 0;
  [[nodiscard]] virtual bool is_gpu() const = 0;
  [[nodiscard]] virtual Size default_memory_bytes() const = 0;

  /// Waits for the context's earlier work. Throws InvalidArgument if its stream is being captured.
  virtual void begin() = 0;

  [[nodiscard]] virtual std::shared_ptr<GemmPlan> make_plan() = 0;

  /// From the context's memory, ready for transfers.
  [[nodiscard]] virtual Memory allocate(Size bytes) = 0;

  /// Host memory that transfers can use while the host goes on.
  [[nodiscard]] virtual Memory allocate_staging(Size bytes) = 0;

  /// A transfer happens at any time up to the next wait(), beside the others and the context's own work.
  virtual void upload(std::byte* to, ByteSpan from) = 0;
  virtual void download(std::byte* to, ByteSpan from) = 0;

  /// No transfer is under way afterwards, even if this throws.
  virtual void wait() = 0;

  /// Takes the file_digest() of the context's memory, in the order of the context's work. After begin() or
  /// digests(), each subject may be taken once.
  virtual void take_digest(Subject subject, ByteSpan region) = 0;

  /// Waits for those that were taken. The others mean nothing.
  [[nodiscard]] virtual Digests digests() = 0;
};

template <MemorySpace Space>
[[nodiscard]] Memory memory_from(std::shared_ptr<std::pmr::memory_resource> resource, Size bytes) {
  const auto owner = std::make_shared<Buffer<std::byte, Space>>(std::move(resource), bytes);
  return {owner, owner->data()};
}

/// What the ports of all back ends do alike.
template <Runtime R>
class PortOn : public Port {
 public:
  explicit PortOn(std::shared_ptr<R> runtime) : runtime_{std::move(runtime)} {}

  Settings& settings() final { return runtime_->settings; }
  [[nodiscard]] bool is_gpu() const final { return std::same_as<typename R::Space, Device>; }
  std::shared_ptr<GemmPlan> make_plan() final { return make_gemm_plan(runtime_); }

  Memory allocate(Size bytes) final {
    Memory memory = memory_from<typename R::Space>({runtime_, runtime_->memory()}, bytes);
    runtime_->synchronize();  // the user's allocator may work in the order of the stream
    return memory;
  }

 protected:
  [[nodiscard]] R& runtime() const { return *runtime_; }

 private:
  std::shared_ptr<R> runtime_;
};

}  // namespace checkmat::detail::group
