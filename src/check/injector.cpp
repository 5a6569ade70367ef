#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/check/injector.hpp>
#include <checkmat/check/strike_draw.hpp>
#include <checkmat/core/error.hpp>

namespace checkmat {

Injector::Injector(const FaultPlan& plan) : plan_{plan} {
  if (plan.count < 0 || plan.count > FaultPlan::max_count) {
    throw InvalidArgument{
        "count", std::to_string(plan.count) + " is not in 0 to " + std::to_string(FaultPlan::max_count)};
  }
  if (plan.window < 1) throw InvalidArgument{"window", "must be at least 1"};
  if (plan.element.value_or(0) < 0) throw InvalidArgument{"element", "must not be negative"};
  if (plan.bit.value_or(0) < 0) throw InvalidArgument{"bit", "must not be negative"};
}

namespace detail {
namespace {

/// SplitMix64, so that a seed means the same faults with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_{seed} {}

  std::uint64_t bits() { return scramble(state_ += 0x9E3779B97F4A7C15ULL); }
  Size below(Size limit) { return static_cast<Size>(bits() % static_cast<std::uint64_t>(limit)); }
  double share() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

 private:
  std::uint64_t state_;
};

/// A site with equal chances, then one of its targets by weight. Null if the plan's site has none.
const Target* draw_target(const FaultPlan& plan, std::span<const Target> targets, Dice& dice) {
  std::vector<Site> sites;
  for (const Target& target : targets) {
    const bool eligible = target.length > 0 && plan.site.value_or(target.site) == target.site;
    if (eligible && std::ranges::count(sites, target.site) == 0) sites.push_back(target.site);
  }
  if (sites.empty()) return nullptr;
  const Site site = sites[static_cast<std::size_t>(dice.below(std::ssize(sites)))];

  const Target* chosen = nullptr;
  double weight = 0;
  for (const Target& target : targets) {
    if (target.site != site || target.length == 0) continue;
    weight += target.weight;
    if (dice.share() * weight <= target.weight) chosen = &target;
  }
  return chosen;
}

constexpr Size tile = 128;

/// In a dense matrix a tile is square, and a burst runs down a column or along a row.
Strike in_matrix(const FaultPlan& plan, const Target& target, Strike strike, Size span, Dice& dice) {
  const auto row = [&] { return strike.first % target.rows; };
  const auto col = [&] { return strike.first / target.rows % target.cols; };
  const bool square = plan.kind == FaultKind::tile;
  const bool down = square || dice.below(2) == 0;
  if (square) strike.first -= row() % tile + col() % tile * target.rows;
  if (down) strike.span = static_cast<std::uint32_t>(std::min(span, target.rows - 1 - row()));
  if (square || !down) {
    strike.across_span = static_cast<std::uint32_t>(std::min(span, target.cols - 1 - col()));
    strike.across_stride = std::exchange(strike.stride, 1);
  }
  return strike;
}

Strike draw_strike(const FaultPlan& plan, const Target& target, Dice& dice) {
  constexpr std::array effects{Effect::flip, Effect::zero, Effect::random, Effect::not_finite};

  Strike strike{.hook = target.hook,
                .persistent = plan.persistent,
                .stage = target.stage,
                .bit = static_cast<std::uint32_t>(plan.bit.value_or(static_cast<int>(dice.below(64)))),
                .address = static_cast<std::byte*>(target.address),
                .element_bytes = target.element_bytes,
                .pattern = dice.bits()};
  if (plan.element) {
    strike.first = *plan.element % target.length;
  } else {
    strike.first = target.element_at ? target.element_at(dice.share()) : dice.below(target.length);
  }

  Size span = 0;
  if (plan.kind == FaultKind::burst) {
    strike.effect = effects[static_cast<std::size_t>(dice.below(3))];
    strike.stride = static_cast<std::uint32_t>(1 + dice.below(16));
    span = (1 + dice.below(31)) * strike.stride;
  } else if (plan.kind == FaultKind::tile) {
    strike.effect = dice.below(2) == 0 ? Effect::zero : Effect::random;
    span = tile - 1;
  } else {
    strike.effect = effects.at(static_cast<std::size_t>(plan.kind));
  }
  if (target.rows > 0) return in_matrix(plan, target, strike, span, dice);
  if (plan.kind == FaultKind::tile) strike.first -= strike.first % tile;
  strike.span = static_cast<std::uint32_t>(std::min(span, target.length - 1 - strike.first));
  return strike;
}

}  // namespace

std::vector<Strike> StrikeDraw::draw(Injector& injector, std::span<const Target> targets, bool stepped) {
  const FaultPlan& plan = injector.plan_;
  Dice dice{scramble(plan.seed) + scramble(~injector.draws_++)};
  std::vector<Strike> strikes;
  for (int k = 0; k < plan.count; ++k) {
    const Target* target = draw_target(plan, targets, dice);
    if (target == nullptr) break;
    Strike strike = draw_strike(plan, *target, dice);
    strike.step = stepped ? dice.below(plan.window) : target->step;
    strikes.push_back(strike);
    if (target->twin != nullptr) {
      strike.counted = false;
      strike.address = static_cast<std::byte*>(target->twin);
      strikes.push_back(strike);
    }
    if (target->trigger != nullptr) {
      strikes.push_back({.counted = false,
                         .address = static_cast<std::byte*>(target->trigger),
                         .element_bytes = 4,
                         .step = strike.step});
    }
  }
  return strikes;
}

void StrikeDraw::credit(Injector& injector, std::span<const Strike> strikes) {
  injector.injected_ += std::ranges::count_if(
      strikes, [](const Strike& strike) { return strike.counted && strike.fired != 0; });
}

}  // namespace detail
}  // namespace checkmat
