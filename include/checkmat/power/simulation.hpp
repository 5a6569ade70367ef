#pragma once

// A simulated cluster, for comparing the governor with simpler policies. A step is one second.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <checkmat/power/device.hpp>
#include <checkmat/power/governor_options.hpp>

namespace checkmat {

enum class PowerPolicy : std::uint8_t {
  mpc,                 ///< a Governor
  mpc_no_reliability,  ///< the same without its reliability index
  pi,                  ///< PI control of the backlog, with the gains and devices that suit the trace best
  fixed,               ///< the state and number of devices that meet the deadline with the least energy
  none,                ///< the highest state, never parked, whatever the cap
};

/// "mpc", "mpc-no-reliability", "pi", "static" or "none".
[[nodiscard]] std::string_view to_string(PowerPolicy policy);

/// An A100's power and throughput at ten clocks, as measured in the Kernel Tuner tutorial (Apache-2.0).
[[nodiscard]] std::vector<PowerState> a100_clock_curve();

struct CapStep {
  Size time_s = 0;
  double cap_w = 0;
};

/// The defaults of idle_w, parked_w, wake_s and thermal are assumed, not measured.
struct ClusterScenario {
  static constexpr Size max_seconds = Size{31} * 86'400;
  static constexpr Size max_devices = 4096;

  std::vector<double>
      load{};  ///< for each second, as a fraction of what all devices do in their highest state
  std::vector<PowerState> curve = a100_clock_curve();
  Size devices = 64;
  double idle_w = 40;  ///< or the curve's least power, if that is less
  double parked_w = 10;
  double wake_s = 10;
  ThermalModel thermal{.ambient_c = 30, .resistance_k_per_w = 0.3, .time_constant_s = 30};

  /// The deadline, the cap and the wear model hold for every policy. The period must be 1 s.
  GovernorOptions governor{};

  /// The governor is told of power and heat that are too low by this fraction, and throughput that is too
  /// high; a negative one errs the other way. It varies by a third between devices and states.
  double model_error = 0.1;
  double sensor_noise = 0;  ///< the relative deviation of each reading of power, temperature and work done
  Size delay_steps = 0;     ///< before a decision takes effect
  std::optional<Size> lose_device_at_s{};
  std::optional<CapStep> cap_step{};
  std::uint64_t seed = 1;
};

/// One second. Work is in seconds of the whole cluster in its highest state.
struct SimulatedStep {
  Size time_s = 0;
  double load = 0;
  double capacity = 0;
  double served = 0;
  double backlog = 0;  ///< at its end
  double late = 0;     ///< the part of `served` that missed the deadline
  double power_w = 0;
  std::optional<double> cap_w{};
  Size awake = 0;
  double temperature_c = 0;  ///< of the hottest device
};

struct SimulationReport {
  double energy_j = 0;
  double peak_power_w = 0;
  double deadline_miss_fraction = 0;  ///< of the work; what is never done is late
  double relative_hazard = 0;         ///< the mean over devices and time: the sum of the next three
  double thermal_hazard = 0;
  double cycling_hazard = 0;  ///< from rainflow counting
  double switching_hazard = 0;
  Size state_switches = 0;  ///< parking and waking included
  Size steps_over_cap = 0;
  std::string setting{};  ///< what `pi` or `fixed` was tuned to, in words
};

/// Runs the load and then one more deadline without any. Throws InvalidArgument.
[[nodiscard]] SimulationReport simulate(const ClusterScenario& scenario, PowerPolicy policy,
                                        const std::function<void(const SimulatedStep&)>& on_step = {});

/// A lower bound on the energy of any policy that is never late, or only where running flat out would be.
/// It knows the whole load, wakes devices at no cost, and ignores the cap and the loss of a device.
[[nodiscard]] double foresight_energy_j(const ClusterScenario& scenario);

}  // namespace checkmat
