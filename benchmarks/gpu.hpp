#pragma once

// Checked CUDA calls, owned handles, and the clocks that the benchmarks use.

#include <chrono>
#include <concepts>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>
#include <utility>

#include <cuda_runtime_api.h>

#include <checkmat/core/buffer.hpp>

namespace checkmat::bench {

using DeviceVector = Buffer<double, Device>;

[[noreturn]] inline void fail(const std::string& cause, std::source_location where) {
  throw std::runtime_error{std::string{where.file_name()} + ":" + std::to_string(where.line()) + ": " +
                           cause};
}

inline void check(cudaError_t status, std::source_location where = std::source_location::current()) {
  if (status != cudaSuccess) fail(cudaGetErrorString(status), where);
}

template <auto destroy>
struct Destroyer {
  void operator()(auto* handle) const { destroy(handle); }
};

/// Owns a vendor handle.
template <class Handle, auto destroy>
  requires std::is_pointer_v<Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<destroy>>;

[[nodiscard]] inline Owned<cudaStream_t, cudaStreamDestroy> make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Owned<cudaStream_t, cudaStreamDestroy>{stream};
}

[[nodiscard]] inline Owned<cudaEvent_t, cudaEventDestroy> make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event));
  return Owned<cudaEvent_t, cudaEventDestroy>{event};
}

/// The milliseconds between two events around `work`, the gaps in which the stream waits for the host
/// included.
template <std::invocable Work>
[[nodiscard]] double device_ms(cudaStream_t stream, const Work& work) {
  const auto start = make_event();
  const auto stop = make_event();
  check(cudaStreamSynchronize(stream));
  check(cudaEventRecord(start.get(), stream));
  work();
  check(cudaEventRecord(stop.get(), stream));
  check(cudaEventSynchronize(stop.get()));
  float ms = 0;
  check(cudaEventElapsedTime(&ms, start.get(), stop.get()));
  return ms;
}

/// The wall clock, since construction.
class Stopwatch {
 public:
  [[nodiscard]] double ms() const {
    return std::chrono::duration<double, std::milli>{std::chrono::steady_clock::now() - start_}.count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// The wall-clock milliseconds of `work`, once the threads that an earlier entrant left spinning have gone to
/// sleep.
template <std::invocable Work>
[[nodiscard]] double rested_ms(const Work& work) {
  std::this_thread::sleep_for(std::chrono::milliseconds{150});
  const Stopwatch watch;
  work();
  return watch.ms();
}

template <std::move_constructible T>
struct SetUp {
  T made;
  double ms = 0;
};

/// What `make` gives the second time, and its wall-clock milliseconds; the first time also loads its kernels.
template <std::invocable Make>
[[nodiscard]] SetUp<std::invoke_result_t<Make>> set_up(const Make& make) {
  static_cast<void>(make());
  check(cudaDeviceSynchronize());
  const Stopwatch watch;
  auto made = make();
  check(cudaDeviceSynchronize());
  return {std::move(made), watch.ms()};
}

}  // namespace checkmat::bench
