#pragma once

// Memory for a back end, and copies to and from it. Each takes views, buffers and host ranges alike.

#include <concepts>
#include <cstddef>
#include <memory>
#include <ranges>
#include <string>
#include <type_traits>
#include <vector>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/buffer.hpp>
#include <checkmat/core/view.hpp>

namespace checkmat {
namespace detail {

template <Plain T, MemorySpace Space>
[[nodiscard]] VectorView<T, Space> view_of(VectorView<T, Space> view) {
  return view;
}

template <class Owner>
  requires requires(Owner& owner) { owner.view().size_bytes(); }
[[nodiscard]] auto view_of(Owner& owner) {
  return owner.view();
}

template <std::ranges::contiguous_range Range>
[[nodiscard]] auto view_of(Range& range) {
  return HostView<std::remove_reference_t<std::ranges::range_reference_t<Range>>>{range};
}

template <class V>
concept Viewable = requires(V& elements) { detail::view_of(elements); };

template <Viewable V>
using ElementOf = std::remove_cvref_t<decltype(*view_of(std::declval<V&>()).data())>;

template <Runtime R, Plain From, MemorySpace FromSpace, Plain To, MemorySpace ToSpace>
  requires std::same_as<std::remove_const_t<From>, To>
void transfer(R& runtime, VectorView<From, FromSpace> from, VectorView<To, ToSpace> to) {
  if (from.size() != to.size() || from.size() < 0) {
    throw InvalidArgument{"to", "has " + std::to_string(to.size()) + " elements, and the source " +
                                    std::to_string(from.size())};
  }
  if (from.empty()) return;
  constexpr bool from_here = std::same_as<FromSpace, typename R::Space>;
  constexpr bool to_here = std::same_as<ToSpace, typename R::Space>;
  static_assert((from_here || std::same_as<FromSpace, Host>) && (to_here || std::same_as<ToSpace, Host>),
                "this back end cannot reach device memory");
  if constexpr (from_here && to_here) {
    runtime.copy(to.data(), from.data(), from.size_bytes());
  } else if constexpr (to_here) {
    runtime.upload(to.data(), from.data(), from.size_bytes());
  } else {
    runtime.download(to.data(), from.data(), from.size_bytes());
  }
}

}  // namespace detail

/// `size` uninitialised elements in the context's memory space. Throws OutOfMemory.
template <Plain T, Backend B>
[[nodiscard]] Buffer<T, typename B::Space> allocate(const B& context, Size size) {
  const auto& runtime = detail::Access::state(context);
  return {std::shared_ptr<std::pmr::memory_resource>{runtime, runtime->memory()}, size};
}

/// Copies between two vectors of one length, in the context's stream order. A host source may be reused, and
/// a host destination read, as soon as this returns.
template <Backend B, detail::Viewable From, detail::Viewable To>
void copy(const B& context, const From& from, To&& to) {
  detail::transfer(*detail::Access::state(context), detail::view_of(from), detail::view_of(to));
}

/// A copy of `from` in the context's memory space.
template <Backend B, detail::Viewable From>
[[nodiscard]] Buffer<detail::ElementOf<From>, typename B::Space> upload(const B& context, const From& from) {
  auto buffer = allocate<detail::ElementOf<From>>(context, detail::view_of(from).size());
  checkmat::copy(context, from, buffer);
  return buffer;
}

/// A copy of `from` on the host. It waits for the context's earlier work.
template <Backend B, detail::Viewable From>
[[nodiscard]] std::vector<detail::ElementOf<From>> download(const B& context, const From& from) {
  std::vector<detail::ElementOf<From>> elements(static_cast<std::size_t>(detail::view_of(from).size()));
  checkmat::copy(context, from, elements);
  return elements;
}

}  // namespace checkmat
