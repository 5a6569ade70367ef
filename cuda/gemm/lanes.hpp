#pragma once

#include <array>
#include <cstddef>
#include <mutex>

#include <checkmat/backend/detail/cuda_runtime.hpp>
#include <checkmat/core/buffer.hpp>

#include "cublas_call.hpp"
#include "gemm/pipeline.hpp"

namespace checkmat::detail {

/// A cuBLAS handle takes tens of megabytes, so where there are many Lanes they take turns with one.
struct CommonHandle {
  CublasHandle handle = make_cublas_handle();
  std::mutex mutex;
};

/// What a context's dense products share: the side stream, and for each lane a cuBLAS handle with a workspace
/// of its own, which keeps results repeatable and graphs free of allocations.
class Lanes {
 public:
  /// The runtime's own, made on first use.
  [[nodiscard]] static Lanes& of(CudaRuntime& runtime);

  /// With a `common` handle, which must outlive them, they can only check foreign products.
  explicit Lanes(const CudaRuntime& runtime, CommonHandle* common = nullptr);

  [[nodiscard]] cudaStream_t stream(Lane lane) const {
    return lane == Lane::main ? runtime_.stream() : side_.get();
  }

  [[nodiscard]] GemmVerdict* mailbox() const { return static_cast<GemmVerdict*>(mailbox_.get()); }

  /// Room for the reductions of one grid.
  [[nodiscard]] std::byte* tallies() { return tallies_.data(); }

  void multiply(const Problem& problem, Lane lane) const;
  void mark(Lane lane) const;
  void await(Lane waiter, Lane other) const;

 private:
  struct Station {
    Buffer<std::byte, Device> workspace;
    CublasHandle handle;
    EventHandle reached;
  };

  [[nodiscard]] const Station& station(Lane lane) const {
    return stations_.at(static_cast<std::size_t>(lane));
  }

  void bind(cublasHandle_t handle, Lane lane) const;

  const CudaRuntime& runtime_;
  CommonHandle* common_;
  StreamHandle side_;
  std::array<Station, 2> stations_;
  PinnedMemory mailbox_;
  Buffer<std::byte, Device> tallies_;
  CublasTypes types_;
};

}  // namespace checkmat::detail
