#pragma once

#include <optional>

#include "distributed/group/block.hpp"

namespace checkmat::detail::group {

/// The least memory that a member may be given.
inline constexpr Size least_memory_bytes = Size{2} << 20;

/// What the steps of a product need of a member's memory, in bytes.
struct Demand {
  Size a = 0;  ///< for one packed block; there are two slots for A and two for B, and any that are kept
  Size b = 0;
  Size c = 0;
  bool sends_c = false;
  Size saved = 0;     ///< the plan's copy of the old C
  Size wide = 0;      ///< its FP32 form of a strict result
  Size checks = 0;    ///< a bound on the rest of its workspace
  Size reused_a = 0;  ///< the blocks that are worth keeping
  Size reused_b = 0;

  [[nodiscard]] bool operator==(const Demand&) const = default;

  /// One panel is computed while one leaves and, if β ≠ 0, one arrives.
  [[nodiscard]] Size c_slots() const { return sends_c ? 3 : 2; }
  [[nodiscard]] Size slot_bytes() const { return 2 * (a + b) + c_slots() * c; }
  [[nodiscard]] Size bytes() const { return slot_bytes() + saved + wide + checks; }
};

/// One checked product of blocks, which adds its terms to a panel of C.
struct Step {
  Size panel = 0;
  Place corner{};  ///< of the panel, in C
  Block a{};
  Block b{};
  Block c{};
  Size a_order = 0;  ///< the place of the block among those that come round again
  Size b_order = 0;
  bool first = false;
  bool last = false;
};

/// How a product is cut. Panels are numbered down the columns of C, and each takes the same number of steps
/// along k. It depends on the arguments alone, never on timing or free memory.
class Tiling {
 public:
  /// `call` is valid and its C is not empty. Throws InvalidArgument if no step fits into
  /// `max_workspace_bytes`.
  Tiling(const GemmCall& call, std::optional<Size> panel, Size members, Size max_workspace_bytes);

  [[nodiscard]] const GemmCall& call() const { return call_; }
  [[nodiscard]] Size panels() const { return down() * across() * layers(); }
  [[nodiscard]] Size steps() const { return k_ == 0 ? 1 : divide_up(k_, depth_); }
  [[nodiscard]] Demand demand() const;
  [[nodiscard]] Step step(Size panel, Size index) const;

 private:
  [[nodiscard]] Size down() const { return divide_up(call_.c.rows, rows_); }
  [[nodiscard]] Size across() const { return divide_up(call_.c.cols, cols_); }
  [[nodiscard]] Size layers() const { return divide_up(call_.c.batches, batches_); }
  [[nodiscard]] Size largest_block() const;

  /// Halves the batch or else the longest side above `shortest`, and returns whether there was one.
  bool halve(Size shortest, bool depth_too);

  GemmCall call_;
  Size k_;  ///< 0 if α is
  Size rows_;
  Size cols_;
  Size depth_;
  Size batches_;
};

}  // namespace checkmat::detail::group
