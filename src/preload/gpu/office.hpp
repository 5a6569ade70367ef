#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <memory_resource>
#include <mutex>
#include <vector>

#include "preload/fate.hpp"
#include "preload/gpu/desk.hpp"

namespace checkmat::detail::preload {

/// The desks of one CUDA context. There are as many as there have been streams at work together, and graphs
/// alive together, so that no stream ever waits for another's checks.
class Office final : std::pmr::memory_resource {
 public:
  struct Release {
    void operator()(Desk* desk) const { desk->release(); }
  };

  /// That of the thread's current context. After a reset of the device it is a new one.
  [[nodiscard]] static Office& current();

  [[nodiscard]] int multiprocessors() const { return multiprocessors_; }
  [[nodiscard]] bool has_ampere_arithmetic() const { return generation_ >= 8; }

  /// Keeps other threads' products off a stream. One that came between a product and its check, and wrote to
  /// the same C, would be taken for a fault and undone.
  [[nodiscard]] std::unique_lock<std::mutex> take_turn(cudaStream_t stream);

  /// A desk for this thread alone. `caller` leads to the program's cuBLAS.
  [[nodiscard]] std::unique_ptr<Desk, Release> reserve(cudaStream_t stream, const Capture& capture,
                                                       const void* caller);

  /// Has the graph that `stream` is captured into count an unchecked call whenever it runs.
  void count_each_launch(cudaStream_t stream, Fate fate, double flops);

 private:
  explicit Office(unsigned long long context);

  // Zeroed memory, which may be taken during a capture.
  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* address, std::size_t bytes, std::size_t alignment) override;
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  unsigned long long context_;
  int multiprocessors_ = 0;
  int generation_ = 0;
  StreamHandle quiet_;
  std::mutex mutex_;
  std::unique_ptr<CommonHandle> cublas_;
  std::vector<std::unique_ptr<Desk>> desks_;
  Workload* unchecked_launches_ = nullptr;  ///< for each fate, as the device addresses them
  std::mutex turns_mutex_;
  std::map<cudaStream_t, std::mutex> turns_;
};

}  // namespace checkmat::detail::preload
