#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <memory_resource>
#include <new>
#include <string>
#include <utility>

#include <checkmat/core/error.hpp>
#include <checkmat/core/view.hpp>

namespace checkmat {

/// Owns uninitialised elements in `Space`. Make one with allocate() or upload().
template <Plain T, MemorySpace Space>
class Buffer {
 public:
  Buffer() = default;

  /// Takes `size` elements from `memory`, which must hand out memory of `Space`.
  Buffer(std::shared_ptr<std::pmr::memory_resource> memory, Size size) : memory_{std::move(memory)} {
    if (size < 0 || size > std::numeric_limits<Size>::max() / Size{sizeof(T)}) {
      throw InvalidArgument{"size", std::to_string(size) + " is out of range"};
    }
    if (size == 0) return;
    const std::size_t bytes = static_cast<std::size_t>(size) * sizeof(T);
    try {
      view_ = {static_cast<T*>(memory_->allocate(bytes, alignment)), size};
    } catch (const std::bad_alloc&) {
      throw OutOfMemory{"out of memory: " + std::to_string(bytes) + " more bytes are needed"};
    }
  }

  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  Buffer(Buffer&& other) noexcept
      : memory_{std::move(other.memory_)}, view_{std::exchange(other.view_, {})} {}

  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(view_, other.view_);
    return *this;
  }

  ~Buffer() {
    if (!view_.empty()) memory_->deallocate(view_.data(), view_.size_bytes(), alignment);
  }

  [[nodiscard]] T* data() { return view_.data(); }
  [[nodiscard]] const T* data() const { return view_.data(); }
  [[nodiscard]] Size size() const { return view_.size(); }
  [[nodiscard]] std::size_t size_bytes() const { return view_.size_bytes(); }

  [[nodiscard]] VectorView<T, Space> view() { return view_; }
  [[nodiscard]] VectorView<const T, Space> view() const { return view_; }
  operator VectorView<T, Space>() & { return view_; }
  operator VectorView<const T, Space>() const& { return view_; }

 private:
  static constexpr std::size_t alignment = 256;

  std::shared_ptr<std::pmr::memory_resource> memory_;
  VectorView<T, Space> view_;
};

}  // namespace checkmat
