#pragma once

#include <atomic>
#include <memory>
#include <memory_resource>
#include <thread>

#include <checkmat/backend/detail/cuda_runtime.hpp>

#include "gemm/foreign.hpp"
#include "gemm/lanes.hpp"
#include "handles.hpp"
#include "preload/gpu/watch.hpp"

namespace checkmat::detail::preload {

/// The capture that a stream is part of, if any.
struct Capture {
  unsigned long long id = 0;
  cudaGraph_t graph = nullptr;

  [[nodiscard]] static Capture of(cudaStream_t stream);
  [[nodiscard]] explicit operator bool() const { return graph != nullptr; }
};

/// All that it takes to check the products of one stream, or those of one stream in one graph. A desk can
/// move to other work once its own is done. It serves either streams or graphs, and is never destroyed.
class Desk {
 public:
  /// `quiet` is a stream that nobody captures. `memory` hands out zeros.
  Desk(cudaStream_t quiet, std::pmr::memory_resource* memory, CommonHandle& cublas, bool for_graphs);

  /// Whether its latest product was of this stream and capture.
  [[nodiscard]] bool serves(cudaStream_t stream, const Capture& capture) const;

  /// Whether nothing that it has enqueued can still run.
  [[nodiscard]] bool is_free_for(const Capture& capture) const;

  /// Claims it for one thread, until release(). The office's lock is held for this and the two above.
  void claim(cudaStream_t stream, const Capture& capture);
  void release() { claimed_.store(false, std::memory_order_release); }
  [[nodiscard]] bool is_claimed() const { return claimed_.load(std::memory_order_acquire); }

  /// Enqueues the product through `form`, and then its check. If this throws, no verdict will follow.
  void check(const ForeignProduct& product, Callback form, const ProductLabel& label);

 private:
  void lend_to(cudaGraph_t graph);

  std::shared_ptr<CudaRuntime> runtime_;
  std::shared_ptr<ForeignPlan> plan_;
  EventHandle done_ = make_event();
  Account* account_ = nullptr;
  bool for_graphs_;
  bool continues_ = false;  ///< `done_` marks work that the next product must follow
  unsigned long long capture_id_ = 0;
  std::thread::id thread_;
  std::atomic<bool> claimed_;
  std::atomic<bool> in_graph_;
};

}  // namespace checkmat::detail::preload
