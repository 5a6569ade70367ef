#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/check/detail/strike_draw.hpp>
#include <checkmat/check/injector.hpp>
#include <checkmat/core/error.hpp>

#include "core/name_of.hpp"

namespace checkmat {

std::string_view to_string(FaultKind kind) {
  return detail::name_of(kind, std::array{"bit", "zero", "random", "nan", "burst", "tile"});
}

Injector::Injector(const FaultOptions& options) : options_{options} {
  if (options.count < 0 || options.count > FaultOptions::max_count) {
    throw InvalidArgument{"count", std::to_string(options.count) + " is not in 0 to " +
                                       std::to_string(FaultOptions::max_count)};
  }
  if (options.window < 1) throw InvalidArgument{"window", "must be at least 1"};
  if (options.element.value_or(0) < 0) throw InvalidArgument{"element", "must not be negative"};
  if (options.bit.value_or(0) < 0) throw InvalidArgument{"bit", "must not be negative"};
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

/// A site with equal chances, then one of its targets by weight. Null if the chosen site has none.
const Target* draw_target(const FaultOptions& options, std::span<const Target> targets, Dice& dice) {
  std::vector<Site> sites;
  for (const Target& target : targets) {
    const bool eligible = target.length > 0 && options.site.value_or(target.site) == target.site;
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
Strike in_matrix(const FaultOptions& options, const Target& target, Strike strike, Size span, Dice& dice) {
  const auto row = [&] { return strike.first % target.rows; };
  const auto col = [&] { return strike.first / target.rows % target.cols; };
  const bool square = options.kind == FaultKind::tile;
  const bool down = square || dice.below(2) == 0;
  if (square) strike.first -= row() % tile + col() % tile * target.rows;
  if (down) strike.span = static_cast<std::uint32_t>(std::min(span, target.rows - 1 - row()));
  if (square || !down) {
    strike.across_span = static_cast<std::uint32_t>(std::min(span, target.cols - 1 - col()));
    strike.across_stride = std::exchange(strike.stride, 1);
  }
  return strike;
}

Strike draw_strike(const FaultOptions& options, const Target& target, Dice& dice) {
  constexpr std::array effects{Effect::flip, Effect::zero, Effect::random, Effect::not_finite};

  Strike strike{.hook = target.hook,
                .persistent = options.persistent,
                .stage = target.stage,
                .bit = static_cast<std::uint32_t>(options.bit.value_or(static_cast<int>(dice.below(64)))),
                .address = static_cast<std::byte*>(target.address),
                .element_bytes = target.element_bytes,
                .pattern = dice.bits()};
  if (options.element) {
    strike.first = *options.element % target.length;
  } else {
    strike.first = target.element_at ? target.element_at(dice.share()) : dice.below(target.length);
  }

  Size span = 0;
  if (options.kind == FaultKind::burst) {
    strike.effect = effects[static_cast<std::size_t>(dice.below(3))];
    strike.stride = static_cast<std::uint32_t>(1 + dice.below(16));
    span = (1 + dice.below(31)) * strike.stride;
  } else if (options.kind == FaultKind::tile) {
    strike.effect = dice.below(2) == 0 ? Effect::zero : Effect::random;
    span = tile - 1;
  } else {
    strike.effect = effects.at(static_cast<std::size_t>(options.kind));
  }
  if (target.rows > 0) return in_matrix(options, target, strike, span, dice);
  if (options.kind == FaultKind::tile) strike.first -= strike.first % tile;
  strike.span = static_cast<std::uint32_t>(std::min(span, target.length - 1 - strike.first));
  return strike;
}

}  // namespace

std::vector<Strike> StrikeDraw::draw(Injector& injector, std::span<const Target> targets, bool stepped) {
  const FaultOptions& options = injector.options_;
  Dice dice{scramble(options.seed) + scramble(~injector.draws_++)};
  std::vector<Strike> strikes;
  for (int k = 0; k < options.count; ++k) {
    const Target* target = draw_target(options, targets, dice);
    if (target == nullptr) break;
    Strike strike = draw_strike(options, *target, dice);
    strike.step = stepped ? dice.below(options.window) : target->step;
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
