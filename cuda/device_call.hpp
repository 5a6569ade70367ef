#pragma once

#include <string>

#include <cuda_runtime_api.h>

#include <checkmat/core/error.hpp>

namespace checkmat::detail {

/// Throws DeviceError, saying what was being done, unless a CUDA call succeeded.
inline void check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // reported here, so the caller's next CUDA call should not see it again
  throw DeviceError{std::string{"CUDA failed "} + doing + ": " + cudaGetErrorString(error)};
}

/// Makes a device current for one scope.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device) noexcept {
    // A failure here also fails the call that follows, which reports it.
    if (cudaGetDevice(&previous_) != cudaSuccess || previous_ == device ||
        cudaSetDevice(device) != cudaSuccess)
      previous_ = -1;
  }

  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice(CurrentDevice&&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  CurrentDevice& operator=(CurrentDevice&&) = delete;

  ~CurrentDevice() {
    if (previous_ >= 0) cudaSetDevice(previous_);
  }

 private:
  int previous_ = -1;
};

}  // namespace checkmat::detail
