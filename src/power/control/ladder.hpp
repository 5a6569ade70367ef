#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "choices.hpp"

namespace checkmat::detail {

/// One choice's throughput, and what it costs.
struct Offer {
  double supply = 0;
  double cost = 0;
};

/// A move of one device to its next choice.
struct Rung {
  double slope = 0;  ///< the added cost for each unit of added supply
  std::uint32_t device = 0;
  std::uint32_t choice = 0;
};

/// The plans from all parked to the most supply, each the cheapest for its supply: every device climbs the
/// lower convex hull of its offers, and the moves of all are taken in the order of their slopes.
struct Ladder {
  Plan bottom;
  std::vector<Rung> rungs;
};

/// `offers` has one entry for each choice.
[[nodiscard]] Ladder make_ladder(const Choices& choices, std::span<const Offer> offers);

/// A lower bound on the cost of any supply, even if devices may divide their time between choices.
struct Tangent {
  double intercept = 0;
  double slope = 0;

  [[nodiscard]] double at(double supply) const { return intercept + slope * supply; }
};

/// The bound that is exact at `supply`, or at the most that there is.
[[nodiscard]] Tangent least_cost(const Choices& choices, std::span<const Offer> offers, double supply);

}  // namespace checkmat::detail
