#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/buffer.hpp>

namespace checkmat::detail {

/// The arrays of a plan, which only grow. Each starts as zeros.
template <Runtime R>
class Workspace {
 public:
  enum Use : std::uint8_t { docket, scratch, levels, marks, ring, old, wide, replay, strikes, uses };

  explicit Workspace(R& runtime) : runtime_{runtime} {}

  /// Says whether the work that follows is captured in a graph. A graph keeps its addresses, so arrays that
  /// one has seen are kept when they are outgrown. They grow during a capture only if the runtime's memory
  /// `comes_zeroed`, since clearing them would be captured too.
  void set_capturing(bool capturing, bool comes_zeroed = false) {
    capturing_ = capturing;
    comes_zeroed_ = comes_zeroed;
  }

  template <Plain T>
  [[nodiscard]] T* get(Use use, Size count) {
    Array& array = arrays_.at(use);
    if (const Size bytes = count * Size{sizeof(T)}; bytes > array.memory.size()) grow(array, bytes);
    array.captured = array.captured || capturing_;
    return reinterpret_cast<T*>(array.memory.data());
  }

  [[nodiscard]] std::size_t size_bytes() const {
    std::size_t bytes = 0;
    for (const Array& array : arrays_) bytes += array.memory.size_bytes();
    for (const Memory& memory : outgrown_) bytes += memory.size_bytes();
    return bytes;
  }

 private:
  using Memory = Buffer<std::byte, typename R::Space>;

  struct Array {
    Memory memory;
    bool captured = false;
  };

  void grow(Array& array, Size bytes) {
    if (capturing_ && !comes_zeroed_)
      throw InvalidArgument{"stream", "is being captured, and no such product has run before"};
    if (!capturing_) runtime_.synchronize();
    if (array.captured || capturing_) outgrown_.push_back(std::move(array.memory));
    array = {};
    array.memory = {unowned(runtime_.memory()), bytes};
    if (!capturing_) runtime_.zero(array.memory.data(), array.memory.size_bytes());
  }

  R& runtime_;
  std::array<Array, uses> arrays_{};
  std::vector<Memory> outgrown_;
  bool capturing_ = false;
  bool comes_zeroed_ = false;
};

}  // namespace checkmat::detail
