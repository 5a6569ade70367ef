#pragma once

// The formulas of thermal_hazard and cycle_wear, for loops that need them inline.

#include <algorithm>
#include <cmath>

#include <checkmat/power/indices.hpp>

namespace checkmat::detail {

class ThermalHazard {
 public:
  explicit ThermalHazard(const WearModel& model)
      : activation_k_{model.activation_energy_ev / boltzmann_ev_per_k},
        per_reference_k_{1 / (model.reference_c + zero_celsius_k)} {}

  [[nodiscard]] double operator()(double temperature_c) const {
    return std::exp(activation_k_ * (per_reference_k_ - 1 / std::max(temperature_c + zero_celsius_k, 1.0)));
  }

 private:
  static constexpr double boltzmann_ev_per_k = 8.617333262e-5;
  static constexpr double zero_celsius_k = 273.15;

  double activation_k_;
  double per_reference_k_;
};

[[nodiscard]] inline double coffin_manson(const WearModel& model, double range_k) {
  const double range = std::abs(range_k) / model.cycle_range_k;
  return model.cycle_wear_s *
         (model.cycle_exponent == 2 ? range * range : std::pow(range, model.cycle_exponent));
}

}  // namespace checkmat::detail
