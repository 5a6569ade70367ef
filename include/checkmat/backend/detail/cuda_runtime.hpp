#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>
#include <optional>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/detail/team.hpp>

struct CUstream_st;  // cudaStream_t points to it, so users' compilers need no CUDA header

namespace checkmat::detail {

class Staging;

/// The Runtime of one GPU and one stream. Each call leaves the thread's current device as it found it.
class CudaRuntime {
 public:
  using Space = Device;

  CudaRuntime(std::optional<int> device, CUstream_st* stream, std::pmr::memory_resource* memory);
  CudaRuntime(const CudaRuntime&) = delete;
  CudaRuntime(CudaRuntime&&) = delete;
  CudaRuntime& operator=(const CudaRuntime&) = delete;
  CudaRuntime& operator=(CudaRuntime&&) = delete;
  ~CudaRuntime();

  Settings settings;

  [[nodiscard]] static int device_count() noexcept;
  [[nodiscard]] int device() const { return device_; }
  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }
  [[nodiscard]] CUstream_st* stream() const { return stream_; }

  /// Later work goes to another stream of the device. The caller orders it after the work so far.
  void move_to(CUstream_st* stream) { stream_ = stream; }

  [[nodiscard]] std::pmr::memory_resource* memory() const { return memory_; }
  void upload(void* to, const void* from, std::size_t bytes);
  void download(void* to, const void* from, std::size_t bytes) const;
  void copy(void* to, const void* from, std::size_t bytes) const;
  void zero(void* to, std::size_t bytes) const;
  void synchronize() const;

  /// Refuses an address that this GPU cannot read, since a kernel that tried would kill the CUDA context.
  void require_reachable(const char* argument, const void* address) const;

  [[nodiscard]] int lane_bits(Format format, Size rows, Size entries) const;
  [[nodiscard]] Shape shape(Size lanes, Size entries) const;

  template <Program P>
  void launch(const P& program, Shape shape, std::byte* scratch) const {
    if constexpr (NarrowProgram<P>) {
      if (shape.threads > P::block_threads) shape.threads = P::block_threads;
    }
    launch_kernel(kernel_of<P>(), &program, shape, scratch);
  }

 private:
  template <Program P>
  [[nodiscard]] static const void* kernel_of();

  void launch_kernel(const void* kernel, const void* program, Shape shape, std::byte* scratch) const;

  int device_ = 0;
  int multiprocessors_ = 0;
  bool reads_pageable_memory_ = false;
  CUstream_st* stream_;
  std::unique_ptr<std::pmr::memory_resource> own_memory_;
  std::pmr::memory_resource* memory_;
  std::unique_ptr<Staging> staging_;  ///< made by the first large upload

 public:
  Attachments attachments;  ///< last, so that they go first
};

}  // namespace checkmat::detail
