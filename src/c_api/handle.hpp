#pragma once

// A handle points to a tag, which tells its type, and a share in its body.

#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include <checkmat/check/detail/digest.hpp>

#include "arguments.hpp"

namespace checkmat::c_api {

/// What lies behind one kind of handle. `Opaque` is the C type, which is never defined.
template <class B>
concept Body = requires {
  typename B::Opaque;
  { B::type_name } -> std::convertible_to<const char*>;
};

template <Body B>
struct Handle {
  static constexpr std::uint64_t own_tag = [] {
    std::uint64_t hash = 0;
    for (const char letter : std::string_view{B::type_name})
      hash = detail::scramble(hash + static_cast<unsigned char>(letter));
    return hash;
  }();

  std::uint64_t tag = own_tag;
  std::shared_ptr<B> body;
};

/// Refuses NULL, and a handle of another type.
template <Body B>
[[nodiscard]] const std::shared_ptr<B>& open(const char* argument, const typename B::Opaque* handle) {
  std::uint64_t tag = 0;
  std::memcpy(&tag, required(argument, handle), sizeof(tag));
  if (tag != Handle<B>::own_tag) throw InvalidArgument{argument, std::string{"is no "} + B::type_name};
  return reinterpret_cast<const Handle<B>*>(handle)->body;
}

/// The body of a function that makes a handle of `make()`.
template <Body B>
[[nodiscard]] checkmat_error create(const char* argument, typename B::Opaque** handle,
                                    std::invocable auto&& make) {
  return guarded([&] {
    *required(argument, handle) = nullptr;
    std::shared_ptr<B> body = make();
    *handle = reinterpret_cast<typename B::Opaque*>(new Handle<B>{.body = std::move(body)});
  });
}

/// Frees a handle, and gives its share in the body; none for NULL.
template <Body B>
std::shared_ptr<B> release(const char* argument, typename B::Opaque* handle) {
  if (handle == nullptr) return nullptr;
  std::shared_ptr<B> body = open<B>(argument, handle);
  const std::unique_ptr<Handle<B>> owned{reinterpret_cast<Handle<B>*>(handle)};
  *static_cast<volatile std::uint64_t*>(&owned->tag) = 0;  // so that a second use is most likely refused
  return body;
}

template <Body B>
[[nodiscard]] checkmat_error destroy(const char* argument, typename B::Opaque* handle) {
  return guarded([&] { release<B>(argument, handle); });
}

}  // namespace checkmat::c_api
