#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>

#include "distributed/group/port.hpp"
#include "distributed/group/shelf.hpp"
#include "distributed/group/tiling.hpp"

namespace checkmat::detail::group {

/// What a member keeps from call to call: its plan, its slots and its staging.
class Room {
 public:
  [[nodiscard]] GemmPlan& plan(Port& port) {
    if (!plan_) plan_ = port.make_plan();
    return *plan_;
  }

  /// Whatever the budget has beyond the demand keeps blocks for later panels, which changes no result.
  void fit(Port& port, const Demand& demand, Size budget) {
    if (slots_ && demand == demand_) return;
    slots_.reset();
    plan_.reset();  // its workspace only grows
    demand_ = demand;
    if (const Size bytes = 2 * (inbound_bytes() + demand.c); bytes > staging_bytes_) {
      staging_.reset();
      staging_bytes_ = 0;
      staging_ = port.allocate_staging(bytes);
      staging_bytes_ = bytes;
    }
    const Size spare = budget - demand.bytes();
    kept_b_ = demand.b == 0 ? 0 : std::min(demand.reused_b, spare / demand.b);
    kept_a_ = demand.a == 0 ? 0 : std::min(demand.reused_a, (spare - kept_b_ * demand.b) / demand.a);
    try {
      slots_ = port.allocate(demand.slot_bytes() + kept_a_ * demand.a + kept_b_ * demand.b);
    } catch (const OutOfMemory&) {
      kept_a_ = kept_b_ = 0;
      slots_ = port.allocate(demand.slot_bytes());
    }
  }

  /// Both start empty.
  [[nodiscard]] Shelf shelf_for_a() const { return {a_slots(), demand_.a, kept_a_}; }
  [[nodiscard]] Shelf shelf_for_b() const {
    return {a_slots() + (kept_a_ + 2) * demand_.a, demand_.b, kept_b_};
  }

  /// For the member's panels in turn.
  [[nodiscard]] std::byte* c_slot(Size turn) const {
    return slots_.get() + turn % demand_.c_slots() * demand_.c;
  }

  /// Staging comes in two sets, for even and odd ticks.
  [[nodiscard]] std::byte* staging(Size tick, Subject subject) const {
    const std::array<Size, subjects> offsets{0, demand_.a, demand_.a + demand_.b, inbound_bytes()};
    return staging_.get() + tick % 2 * (inbound_bytes() + demand_.c) + offsets.at(subject);
  }

 private:
  [[nodiscard]] Size inbound_bytes() const {
    return demand_.a + demand_.b + (demand_.sends_c ? demand_.c : 0);
  }
  [[nodiscard]] std::byte* a_slots() const { return slots_.get() + demand_.c_slots() * demand_.c; }

  std::shared_ptr<GemmPlan> plan_;
  Demand demand_;
  Size kept_a_ = 0;
  Size kept_b_ = 0;
  Memory slots_;
  Memory staging_;
  Size staging_bytes_ = 0;
};

}  // namespace checkmat::detail::group
