#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include <cublas_v2.h>

#include <checkmat/backend/cuda/runtime.hpp>
#include <checkmat/core/buffer.hpp>

#include "gemm/pipeline.hpp"

namespace checkmat::detail {

/// What a context's dense products share: the side stream, and for each lane a cuBLAS handle with a workspace
/// of its own, which keeps results repeatable and graphs free of allocations.
class Lanes {
 public:
  /// The runtime's own, made on first use.
  [[nodiscard]] static Lanes& of(CudaRuntime& runtime);

  explicit Lanes(const CudaRuntime& runtime);

  [[nodiscard]] cudaStream_t stream(Lane lane) const { return lane == Lane::main ? main_ : side_.get(); }

  [[nodiscard]] GemmVerdict* mailbox() const { return static_cast<GemmVerdict*>(mailbox_.get()); }

  /// Room for the reductions of one grid.
  [[nodiscard]] std::byte* tallies() { return tallies_.data(); }

  void multiply(const Problem& problem, Lane lane) const;
  void mark(Lane lane) const;
  void await(Lane waiter, Lane other) const;

 private:
  struct Station {
    Buffer<std::byte, Device> workspace;
    std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle{nullptr, cublasDestroy};
    std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> reached{nullptr, cudaEventDestroy};
  };

  [[nodiscard]] const Station& station(Lane lane) const {
    return stations_.at(static_cast<std::size_t>(lane));
  }

  cudaStream_t main_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> side_{nullptr, cudaStreamDestroy};
  std::array<Station, 2> stations_;
  std::unique_ptr<void, decltype(&cudaFreeHost)> mailbox_{nullptr, cudaFreeHost};
  Buffer<std::byte, Device> tallies_;
  bool pedantic_single_;
  bool pedantic_double_;
};

}  // namespace checkmat::detail
