#pragma once

// What `checkmat harden` turns a pragma and its launch into. Nothing here is meant to be called by hand.
// Users may keep its output, so the path of this file, and what that output names, cannot change.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <checkmat/backend/cuda.hpp>
#include <checkmat/checkpoint/redundant.hpp>

// A literal argument, such as 2.0 for a float, is no constant any more when it reaches the kernel.
#define CHECKMAT_DETAIL_BEGIN_LAUNCH                                                \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wconversion\"") \
      _Pragma("GCC diagnostic ignored \"-Wfloat-conversion\"")                      \
          _Pragma("GCC diagnostic ignored \"-Wsign-conversion\"")
#define CHECKMAT_DETAIL_END_LAUNCH _Pragma("GCC diagnostic pop")

namespace checkmat::detail {

// Not inline: each source has its own.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
constexpr bool per_thread_default_stream = true;
#else
constexpr bool per_thread_default_stream = false;
#endif

/// The addresses of a section p[first:count].
struct LaunchSection {
  const char* text;
  bool written;
  std::uintptr_t base;  ///< p
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// One of a kernel's arguments: a pointer to data, an object that may hold some, or neither.
struct LaunchArgument {
  std::uintptr_t address = 0;
  std::span<const std::byte> object{};
};

/// The part of a protected launch that needs no types. What it throws starts with the file and line.
struct LaunchSite {
  const char* file;
  int line;
  bool per_thread;  ///< whether stream 0 is the calling thread's
  std::vector<LaunchSection> sections{};

  /// Adds a section, and gives its first element's address.
  void* add(const char* text, bool written, const void* base, Size first, Size count, Size element_bytes);

  /// For each argument the section whose copy it must point into, if any. Throws InvalidArgument where a
  /// replica might otherwise reach a real output, or run off its copy.
  [[nodiscard]] std::vector<std::optional<std::size_t>> route(
      std::span<const LaunchArgument> arguments) const;

  /// What `address` becomes when the section lies at `copy`.
  [[nodiscard]] void* shifted(std::uintptr_t address, std::size_t section, const void* copy) const;

  /// The launch's stream, as the library's own sources name it.
  [[nodiscard]] CudaStream resolved(CudaStream stream) const;

  /// Throws InvalidArgument unless work on the context's stream is in order with work on the launch's.
  void require_stream(CudaStream of_launch, CudaStream of_context) const;

  [[nodiscard]] std::string place() const { return file + (':' + std::to_string(line)); }
};

template <class T>
concept DataPointer = std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;

template <class T>
concept SectionBound = std::convertible_to<T, Size> && !std::floating_point<T>;

/// `Dim` is dim3, which plain C++ does not know.
template <std::copyable Dim>
struct LaunchConfiguration {
  Dim grid;
  Dim block;
  std::size_t shared_bytes;
  CudaStream stream;
};

/// A chain of calls, one for each clause, that ends in launching(kernel, configuration...)(arguments...).
/// The arguments are evaluated once, and each replica gets them with their pointers moved into its copies.
/// Without running_on(), the workspace is allocated and freed in each launch: nothing global holds it.
template <std::copyable Dim, Backend B = Cuda, MarkedFor<B>... Marked>
struct ProtectedLaunch {
  LaunchSite site;
  std::tuple<Marked...> marked{};
  RedundantOptions options{};
  RedundantReport* report = nullptr;
  Redundant<B>* redundant = nullptr;

  template <Plain T>
  auto reading(const char* text, const T* base, SectionBound auto first, SectionBound auto count) {
    return adding<ArgumentRole::in>(text, base, static_cast<Size>(first), static_cast<Size>(count));
  }

  template <Plain T>
    requires(!std::is_const_v<T>)
  auto writing(const char* text, T* base, SectionBound auto first, SectionBound auto count) {
    return adding<ArgumentRole::out>(text, base, static_cast<Size>(first), static_cast<Size>(count));
  }

  template <Plain T>
    requires(!std::is_const_v<T>)
  auto updating(const char* text, T* base, SectionBound auto first, SectionBound auto count) {
    return adding<ArgumentRole::inout>(text, base, static_cast<Size>(first), static_cast<Size>(count));
  }

  ProtectedLaunch& tolerating(double rtol, double atol = 0) {
    options = {.rtol = rtol, .atol = atol};
    return *this;
  }

  ProtectedLaunch& reporting_to(RedundantReport& variable) {
    report = &variable;
    return *this;
  }

  ProtectedLaunch& running_on(Redundant<B>& object) {
    redundant = &object;
    return *this;
  }

  /// `kernel(configuration, arguments...)` makes one launch.
  auto launching(std::copy_constructible auto kernel, Dim grid, Dim block, std::size_t shared_bytes = 0,
                 CudaStream stream = nullptr) {
    return [=, this](auto... arguments) {
      run(kernel, {grid, block, shared_bytes, stream}, std::index_sequence_for<decltype(arguments)...>{},
          arguments...);
    };
  }

 private:
  template <ArgumentRole Role, Plain T>
  auto adding(const char* text, T* base, Size first, Size count) {
    using Added = MarkedArgument<Role, T, typename B::Space>;
    T* const begin = static_cast<T*>(site.add(text, Role != ArgumentRole::in, base, first, count, sizeof(T)));
    return ProtectedLaunch<Dim, B, Marked..., Added>{
        std::move(site), std::tuple_cat(marked, std::tuple{Added{{begin, count}}}), options, report,
        redundant};
  }

  template <std::copy_constructible T>
  static LaunchArgument describe(const T& argument) {
    if constexpr (DataPointer<T>) {
      return {.address = reinterpret_cast<std::uintptr_t>(argument)};
    } else if constexpr (std::is_class_v<T> && alignof(T) >= alignof(void*)) {
      return {.object = std::as_bytes(std::span{&argument, 1})};
    } else {
      return {};
    }
  }

  template <std::copy_constructible T>
  [[nodiscard]] T redirected(const T& argument, std::optional<std::size_t> section,
                             std::span<const void* const> copies) const {
    if constexpr (DataPointer<T>) {
      if (section)
        return static_cast<T>(site.shifted(describe(argument).address, *section, copies[*section]));
    }
    return argument;
  }

  template <std::size_t... K>
  void run(const auto& kernel, LaunchConfiguration<Dim> configuration, std::index_sequence<K...>,
           const auto&... arguments) {
    const auto routes = site.route(std::array<LaunchArgument, sizeof...(K)>{describe(arguments)...});
    const auto replica = [&]([[maybe_unused]] const B& on, auto... views) {
      const std::array<const void*, sizeof...(Marked)> copies{views.data()...};
      if constexpr (std::same_as<B, Cuda>) configuration.stream = on.stream();
      kernel(configuration, redirected(arguments, routes[K], copies)...);
    };
    RedundantReport verdict = voted(replica, configuration.stream);
    if (report != nullptr) {
      std::swap(*report, verdict);  // nvcc takes an assignment for a discarded report
    } else if (!verdict.ok()) {
      throw DeviceError{site.place() + ": the launch failed: " + verdict.message};
    }
  }

  RedundantReport voted(const auto& replica, CudaStream stream) {
    try {
      std::optional<Redundant<B>> own;
      Redundant<B>& runner = redundant != nullptr ? *redundant : own.emplace(context_on(stream), options);
      if constexpr (std::same_as<B, Cuda>) site.require_stream(stream, runner.contexts()[0].stream());
      return std::apply([&](const Marked&... each) { return runner.run(replica, each...); }, marked);
    } catch (const InvalidArgument& error) {
      throw InvalidArgument{site.place(), error.what()};
    } catch (const DeviceError& error) {
      throw DeviceError{site.place() + ": " + error.what()};
    }
  }

  [[nodiscard]] B context_on([[maybe_unused]] CudaStream stream) const {
    if constexpr (std::same_as<B, Cuda>) {
      return B{site.resolved(stream)};
    } else {
      return B{};
    }
  }
};

}  // namespace checkmat::detail
