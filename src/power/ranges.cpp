#include "ranges.hpp"

#include <cstddef>
#include <sstream>

#include <checkmat/core/error.hpp>

namespace checkmat::detail {

void require_range(std::string_view argument, double value, double least, double most) {
  if (value >= least && value <= most) return;
  std::ostringstream cause;
  cause.precision(10);
  cause << "must lie between " << least << " and " << most << ", not " << value;
  throw InvalidArgument{std::string{argument}, cause.str()};
}

void require_valid(const PowerDevice& device) {
  if (device.id.empty()) throw InvalidArgument{"id", "a device needs one"};
  const std::string of = " of device '" + device.id + "'";
  require_range("the number of states" + of, static_cast<double>(device.states.size()), 1,
                PowerDevice::max_states);
  for (std::size_t k = 0; k < device.states.size(); ++k) {
    const PowerState& state = device.states[k];
    const std::string name = "states[" + std::to_string(k) + "]";
    require_range((name + ".power_w").append(of), state.power_w, 1e-3, most_watts);
    require_range((name + ".throughput").append(of), state.throughput, least_magnitude, most_magnitude);
    require_range((name + ".limit_w").append(of), state.limit_w, k > 0 ? device.states[k - 1].limit_w : 0,
                  most_watts);
    require_range("idle_w" + of, device.idle_w, 0, state.power_w);
  }
  require_range("parked_w" + of, device.parked_w.value_or(0), 0, device.idle_w);
  require_range("wake_s" + of, device.wake_s, 0, most_seconds);
  if (!device.thermal) return;
  require_range("thermal.ambient_c" + of, device.thermal->ambient_c, -50, 150);
  require_range("thermal.resistance_k_per_w" + of, device.thermal->resistance_k_per_w, 1e-12, 1e6);
  require_range("thermal.time_constant_s" + of, device.thermal->time_constant_s, 1e-3, most_seconds);
}

void require_valid(const WearModel& wear) {
  require_range("wear.activation_energy_ev", wear.activation_energy_ev, 0, 3);
  require_range("wear.reference_c", wear.reference_c, -50, 150);
  require_range("wear.cycle_wear_s", wear.cycle_wear_s, 0, most_seconds);
  require_range("wear.cycle_range_k", wear.cycle_range_k, 0.1, 1000);
  require_range("wear.cycle_exponent", wear.cycle_exponent, 1, 10);
  require_range("wear.switch_wear_s", wear.switch_wear_s, 0, most_seconds);
  require_range("wear.park_wear_s", wear.park_wear_s, 0, most_seconds);
}

void require_valid_cap(std::optional<double> cap_w) {
  if (cap_w) require_range("cap_w", *cap_w, 1e-3, most_watts);
}

void require_valid(const GovernorOptions& options) {
  require_valid_cap(options.cap_w);
  require_range("deadline_s", options.deadline_s, 1e-3, most_seconds);
  require_range("period_s", options.period_s, 1e-3, most_seconds);
  require_range("horizon_s", options.horizon_s, options.period_s, most_seconds);
  require_range("standby_load", options.standby_load, 0, most_magnitude);
  require_range("sharpness", options.sharpness, 1e-3, 1e6);
  require_range("energy_tolerance", options.energy_tolerance, 1e-6, 1e6);
  require_range("hazard_tolerance", options.hazard_tolerance, 1e-6, 1e6);
  require_valid(options.wear);
  require_range("model_uncertainty", options.model_uncertainty, 0.01, 1);
  require_range("stale_after_s", options.stale_after_s, 0, most_seconds);
  require_range("tolerated_faults", options.tolerated_faults, 0, most_magnitude);
  require_range("fault_memory_s", options.fault_memory_s, 1e-3, most_seconds);
  require_range("max_evaluations", static_cast<double>(options.max_evaluations), 0, 1e12);
}

}  // namespace checkmat::detail
