#pragma once

#include <memory>
#include <vector>

#include <checkmat/backend/detail/cpu_runtime.hpp>

#include "gemm/cpu/tiles.hpp"
#include "gemm/pipeline.hpp"

namespace checkmat::detail {

/// The GemmSteps of the CPU. Each is done when it returns, so the lanes are one.
class CpuGemmSteps {
 public:
  using Runtime = CpuRuntime;

  explicit CpuGemmSteps(const CpuRuntime& runtime) : runtime_{runtime} {}

  static void prepare(const Problem& problem);
  [[nodiscard]] GemmCosts costs() const;
  [[nodiscard]] static bool capturing() { return false; }
  [[nodiscard]] GemmVerdict* mailbox() { return &mailbox_; }

  static void multiply(const Problem& problem);
  static void predict(const Problem& problem) { multiply(problem); }
  [[nodiscard]] static bool leaves_gaps(const Problem& /*problem*/) { return true; }
  [[nodiscard]] static bool can_copy(const Fold& /*fold*/) { return false; }
  void fold(const Fold& fold, Lane lane) const;
  void compare(const CompareSums& sums) const;
  void settle(const Settle& settle);
  static void synchronize() {}
  static void mark(Lane /*lane*/) {}
  static void await(Lane /*waiter*/, Lane /*other*/) {}

  template <Job J>
  void run(const J& job, Lane lane) const;

 private:
  /// The threads for so many simple operations.
  [[nodiscard]] int threads(Size work) const;

  const CpuRuntime& runtime_;
  GemmVerdict mailbox_;
  std::vector<std::unique_ptr<CpuTileMemory>> tiles_;  ///< one for each thread that has needed it
};

}  // namespace checkmat::detail
