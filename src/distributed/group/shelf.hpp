#pragma once

#include <cstddef>
#include <vector>

#include "distributed/group/block.hpp"

namespace checkmat::detail::group {

/// The slots for the blocks of A, or of B, in a member's memory. The blocks come round in a cycle, where
/// replacing the oldest would never find one again. So the first `kept` of the cycle have slots of their own,
/// and the rest take turns in two more.
class Shelf {
 public:
  struct Slot {
    std::byte* address = nullptr;
    Block block{};
    Digest digest = 0;
  };

  Shelf(std::byte* memory, Size slot_bytes, Size kept) : kept_{static_cast<std::size_t>(kept)} {
    for (Size k = 0; k < kept + 2; ++k) slots_.push_back({.address = memory + k * slot_bytes});
  }

  /// The slot for the next step's block, which may hold it already. If not, it is not the slot of the step
  /// before, which is computed while this block arrives.
  [[nodiscard]] Slot& slot_for(const Block& block, Size order) {
    if (slots_[latest_].block == block) return slots_[latest_];
    const auto own = static_cast<std::size_t>(order);
    if (own < kept_ && (own != latest_ || slots_[own].block.batches == 0)) {
      latest_ = own;
    } else {
      latest_ = latest_ == kept_ ? kept_ + 1 : kept_;
    }
    return slots_[latest_];
  }

 private:
  std::vector<Slot> slots_;
  std::size_t kept_;
  std::size_t latest_ = 0;
};

}  // namespace checkmat::detail::group
