#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include <checkmat/backend/detail/cuda_runtime.hpp>
#include <checkmat/core/detail/arithmetic.hpp>

#include "device_call.hpp"
#include "limits.hpp"
#include "staging.hpp"

namespace checkmat::detail {
namespace {

/// cudaMalloc, which aligns to 256 bytes.
class DeviceMemory final : public std::pmr::memory_resource {
 public:
  explicit DeviceMemory(int device) : device_{device} {}

 private:
  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const CurrentDevice current{device_};
    void* address = nullptr;
    const cudaError_t error = cudaMalloc(&address, bytes);
    if (error == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      throw std::bad_alloc{};
    }
    check(error, "to allocate");
    return address;
  }

  void do_deallocate(void* address, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    const CurrentDevice current{device_};
    cudaFree(address);
  }

  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  int device_;
};

/// As nvidia-smi and NVML print it.
std::string uuid_text(const cudaUUID_t& uuid) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text = "GPU";
  for (int k = 0; k < 16; ++k) {
    if (k == 0 || k == 4 || k == 6 || k == 8 || k == 10) text += '-';
    const auto byte = static_cast<unsigned char>(uuid.bytes[k]);
    text += {digits[byte / 16U], digits[byte % 16U]};
  }
  return text;
}

}  // namespace

int CudaRuntime::device_count() noexcept {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

CudaRuntime::CudaRuntime(std::optional<int> device, CUstream_st* stream, std::pmr::memory_resource* memory)
    : stream_{stream}, memory_{memory} {
  int count = 0;
  check(cudaGetDeviceCount(&count), "to find a GPU");
  check(cudaGetDevice(&device_), "to find a GPU");
  device_ = device.value_or(device_);
  if (device_ < 0 || device_ >= count) {
    throw DeviceError{"there is no GPU " + std::to_string(device_) + ": CUDA sees " + std::to_string(count)};
  }
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device_), "to read the GPU's properties");
  settings.name = "cuda:" + std::to_string(device_);
  settings.description = static_cast<const char*>(properties.name);
  settings.uuid = uuid_text(properties.uuid);
  if (properties.cooperativeLaunch == 0)
    throw DeviceError{settings.description + " has no cooperative launch, which checkmat needs"};
  multiprocessors_ = properties.multiProcessorCount;
  reads_pageable_memory_ = properties.pageableMemoryAccess != 0;
  if (memory_ == nullptr) {
    own_memory_ = std::make_unique<DeviceMemory>(device_);
    memory_ = own_memory_.get();
  }
}

CudaRuntime::~CudaRuntime() = default;

void CudaRuntime::upload(void* to, const void* from, std::size_t bytes) {
  const CurrentDevice current{device_};
  if (bytes > Staging::chunk_bytes) {
    if (!staging_) staging_ = std::make_unique<Staging>();
    staging_->upload(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes, stream_);
  } else {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_), "to upload");
  }
  synchronize();
}

void CudaRuntime::download(void* to, const void* from, std::size_t bytes) const {
  const CurrentDevice current{device_};
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_), "to download");
  synchronize();
}

void CudaRuntime::copy(void* to, const void* from, std::size_t bytes) const {
  const CurrentDevice current{device_};
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_), "to copy");
}

void CudaRuntime::zero(void* to, std::size_t bytes) const {
  const CurrentDevice current{device_};
  if (bytes > 0) check(cudaMemsetAsync(to, 0, bytes, stream_), "to clear memory");
}

void CudaRuntime::synchronize() const {
  const CurrentDevice current{device_};
  check(cudaStreamSynchronize(stream_), "while running");
}

void CudaRuntime::require_reachable(const char* argument, const void* address) const {
  if (reads_pageable_memory_) return;
  const CurrentDevice current{device_};
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "to look up a pointer");
  if (attributes.devicePointer == nullptr)
    throw InvalidArgument{argument, "is not in memory that " + settings.name + " can reach"};
}

int CudaRuntime::lane_bits(Format format, Size rows, Size entries) const {
  const Size mean_length = entries / std::max<Size>(rows, 1);
  const Size threads = Size{multiprocessors_} * max_block_threads;
  int bits = 0;
  const auto splits = [&] {
    const Size each = mean_length >> bits;
    // CSR reads in full sectors only if a row's lanes span it. ELL always does, and splits rows only to fill
    // the GPU, or to keep very long ones out of the COO part.
    if (format == Format::csr) return each > 16;
    return each > 128 || (each > 4 && (rows << bits) < threads * 3 / 8);
  };
  while (bits < 5 && splits()) ++bits;
  return bits;
}

Shape CudaRuntime::shape(Size lanes, Size entries) const {
  constexpr Size fewest = min_block_threads / warp_size;
  constexpr Size most = max_block_threads / warp_size;
  constexpr Size one_block_entries = 8192;  // so little work does not repay grid-wide barriers
  const Size warps = std::max(divide_up(lanes, warp_size), fewest);
  if (warps <= most && entries <= one_block_entries) return {1, static_cast<int>(warps) * warp_size};
  const Size block_warps = std::clamp(divide_up(warps, multiprocessors_), fewest, most);
  return {static_cast<int>(std::min<Size>(divide_up(warps, block_warps), multiprocessors_)),
          static_cast<int>(block_warps) * warp_size};
}

void CudaRuntime::launch_kernel(const void* kernel, const void* program, Shape shape,
                                std::byte* scratch) const {
  const CurrentDevice current{device_};
  std::array<void*, 2> arguments{const_cast<void*>(program), static_cast<void*>(&scratch)};
  const dim3 grid{static_cast<unsigned>(shape.blocks)};
  const dim3 block{static_cast<unsigned>(shape.threads)};
  check(cudaLaunchCooperativeKernel(kernel, grid, block, arguments.data(), 0, stream_), "to launch a kernel");
}

}  // namespace checkmat::detail
