#pragma once

#include <concepts>
#include <memory>
#include <memory_resource>
#include <optional>

#include <checkmat/backend/detail/context.hpp>
#include <checkmat/backend/detail/cuda_runtime.hpp>

namespace checkmat {

/// The same type as cudaStream_t.
using CudaStream = CUstream_st*;

struct CudaOptions {
  std::optional<int> device{};                  ///< the calling thread's current device if unset
  CudaStream stream = nullptr;                  ///< of that device; the caller keeps it alive
  std::pmr::memory_resource* memory = nullptr;  ///< device memory for plans and buffers; cudaMalloc if null
};

/// The CUDA back end: one GPU and one stream. The constructors throw DeviceError if there is no such GPU.
class Cuda : public detail::Context<detail::CudaRuntime> {
 public:
#ifdef CHECKMAT_WITH_CUDA
  Cuda() : Cuda{CudaOptions {}} {}
  explicit Cuda(CudaStream stream) : Cuda{CudaOptions {.stream = stream }} {}
  explicit Cuda(const CudaOptions& options)
      : Context{std::make_shared<Runtime>(options.device, options.stream, options.memory)} {}

  /// The GPUs that CUDA sees; 0 without a driver.
  [[nodiscard]] static int device_count() noexcept { return Runtime::device_count(); }
#else
  // Templates, so that only a program that makes a context is refused.
  template <std::same_as<void> Missing = void>
  explicit Cuda(const CudaOptions& /*options*/ = {}) : Context{nullptr} {
    static_assert(!std::same_as<Missing, void>,
                  "checkmat was built without CUDA, or checkmat::cuda is not linked; use checkmat::Cpu");
  }
  template <std::same_as<void> Missing = void>
  explicit Cuda(CudaStream stream) : Cuda{CudaOptions{.stream = stream}} {}
#endif

  [[nodiscard]] int device() const { return runtime().device(); }
  [[nodiscard]] CudaStream stream() const { return runtime().stream(); }
};

}  // namespace checkmat
