#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <memory_resource>

#include <checkmat/backend/detail/settings.hpp>
#include <checkmat/core/types.hpp>
#include <checkmat/formats/format.hpp>

namespace checkmat {
namespace detail {

/// The shared state behind a context. It also has `launch(program, shape, scratch)`, which enqueues a
/// Program; the back end's library instantiates that for each program in the lists under src/kernels/.
template <class R>
concept Runtime = MemorySpace<typename R::Space> &&
                  requires(R runtime, void* to, const void* from, std::size_t bytes, Size n) {
                    { runtime.settings } -> std::same_as<Settings&>;
                    { runtime.memory() } -> std::same_as<std::pmr::memory_resource*>;
                    runtime.upload(to, from, bytes);    // from the host; `from` is free again on return
                    runtime.download(to, from, bytes);  // to the host, after all earlier work
                    runtime.copy(to, from, bytes);      // within the space, enqueued
                    runtime.zero(to, bytes);            // enqueued
                    runtime.synchronize();
                    runtime.require_reachable("argument", from);
                    {
                      runtime.lane_bits(Format::hyb, n, n)
                    } -> std::same_as<int>;                          // for a format, rows and entries
                    { runtime.shape(n, n) } -> std::same_as<Shape>;  // for so many lanes, and entries
                  };

/// Arrays that a back end can take: its own, or the host's.
template <class Space, class B>
concept ReadableBy = std::same_as<Space, Host> || std::same_as<Space, typename B::Space>;

/// Opens the public handles to the rest of the library.
struct Access {
  template <class Handle>
    requires std::is_class_v<Handle>
  [[nodiscard]] static const auto& state(const Handle& handle) {
    return handle.state_;
  }

  /// For a handle that only the library may construct.
  template <class Handle, std::copy_constructible... Parts>
    requires std::is_class_v<Handle>
  [[nodiscard]] static Handle make(const Parts&... parts) {
    return Handle{parts...};
  }
};

}  // namespace detail

/// A context that operations run on: Cpu or Cuda.
template <class B>
concept Backend = detail::Runtime<typename B::Runtime> && std::copyable<B>;

}  // namespace checkmat
