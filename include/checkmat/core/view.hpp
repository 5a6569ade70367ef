#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <ranges>
#include <type_traits>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// Anything that can be moved between memory spaces byte by byte.
template <class T>
concept Plain = std::is_trivially_copyable_v<T>;

/// Contiguous elements that somebody else owns, in the memory space `Space`.
template <Plain T, MemorySpace Space>
class VectorView {
 public:
  constexpr VectorView() = default;
  constexpr VectorView(T* data, Size size) : data_{data}, size_{size} {}

  /// A mutable view converts to a read-only one.
  template <Plain U>
    requires std::same_as<const U, T> && (!std::same_as<U, T>)
  constexpr VectorView(VectorView<U, Space> other) : data_{other.data()}, size_{other.size()} {}

  /// A std::vector, std::array or std::span converts to a host view.
  template <std::ranges::contiguous_range Range>
    requires std::same_as<Space, Host> && (std::ranges::borrowed_range<Range> || std::is_const_v<T>) &&
                 std::convertible_to<std::remove_reference_t<std::ranges::range_reference_t<Range>> (*)[],
                                     T (*)[]>
  constexpr VectorView(Range&& range)
      : data_{std::ranges::data(range)}, size_{static_cast<Size>(std::ranges::size(range))} {}

  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr Size size() const { return size_; }
  [[nodiscard]] constexpr bool empty() const { return size_ == 0; }
  [[nodiscard]] constexpr std::size_t size_bytes() const {
    return static_cast<std::size_t>(size_) * sizeof(T);
  }

 private:
  T* data_ = nullptr;
  Size size_ = 0;
};

template <Plain T>
using HostView = VectorView<T, Host>;

template <Plain T>
using DeviceView = VectorView<T, Device>;

namespace detail {

template <Plain T, Plain U, MemorySpace Space>
[[nodiscard]] bool overlap(VectorView<T, Space> a, VectorView<U, Space> b) {
  const std::less<const void*> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

}  // namespace detail
}  // namespace checkmat
