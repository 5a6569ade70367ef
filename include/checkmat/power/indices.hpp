#pragma once

#include <span>

namespace checkmat {

/// The three things that a governor weighs. For each, 0 is ideal and 1 is its limit. Only `speed` can pass 1,
/// so a deadline in danger outweighs the others.
struct GovernorIndices {
  double speed = 0;        ///< the predicted delay over 90% of the deadline
  double power = 0;        ///< power against the cap, and energy beyond the least that the load needs
  double reliability = 0;  ///< hazard beyond the least that the load needs
};

/// F = (1/p)·ln Σ exp(p·gᵢ), a smooth maximum: max g ≤ F ≤ max g + ln(n)/p. No term overflows, and a NaN
/// propagates. Throws InvalidArgument unless g has an element and p is positive and finite.
[[nodiscard]] double max_entropy(std::span<const double> g, double p);

/// How a device wears out. Wear is in seconds at the reference temperature, so a device that stays there has
/// a relative hazard of 1. The defaults are assumptions, not measurements of any GPU.
struct WearModel {
  double activation_energy_ev = 0.7;
  double reference_c = 60;
  double cycle_wear_s = 60;  ///< of one thermal cycle whose range is cycle_range_k
  double cycle_range_k = 20;
  double cycle_exponent = 2;  ///< Coffin-Manson: wear grows with this power of the range
  double switch_wear_s = 1;   ///< of a change of state
  double park_wear_s = 10;    ///< of parking, and of waking
};

/// Arrhenius's factor: the hazard at this temperature over that at the reference.
[[nodiscard]] double thermal_hazard(const WearModel& model, double temperature_c);

/// The wear of one whole thermal cycle, in seconds.
[[nodiscard]] double cycle_wear(const WearModel& model, double range_k);

}  // namespace checkmat
