#pragma once

#include <cstddef>
#include <cstdint>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/check/detail/parity.hpp>

namespace checkmat::detail {

/// Lays arrays out one after another, each on a 128-byte line of its own.
class Shelves {
 public:
  /// Returns the array's offset in bytes.
  template <Plain T>
  Size add(Size count) {
    const Size offset = bytes_;
    bytes_ += divide_up(count * Size{sizeof(T)}, 128) * 128;
    return offset;
  }

  [[nodiscard]] Size bytes() const { return bytes_; }

 private:
  Size bytes_ = 0;
};

/// Zeroed memory with the Parity to repair it, which takes 2/depth as much again.
template <Backend B>
class Vault {
 public:
  Vault() = default;

  Vault(const B& context, const Shelves& shelves, Size depth) {
    const Size count = shelves.bytes() / 8;
    const Size width = Parity::width_for(count, depth);
    memory_ = allocate<std::uint64_t>(context, count + 2 * width);
    parity_ = {memory_.data(), count, width};
    Access::state(context)->zero(memory_.data(), memory_.size_bytes());
  }

  template <Plain T>
  [[nodiscard]] T* at(Size offset) const {
    return reinterpret_cast<T*>(parity_.words + offset / 8);
  }

  [[nodiscard]] const Parity& parity() const { return parity_; }
  [[nodiscard]] std::size_t size_bytes() const { return memory_.size_bytes(); }

 private:
  Buffer<std::uint64_t, typename B::Space> memory_;
  Parity parity_;
};

}  // namespace checkmat::detail
