#pragma once

// What the governor is told about a device. Work is in any one unit, and a throughput is work per second.

#include <optional>
#include <string>
#include <vector>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// One setting of a device's power limit or clock.
struct PowerState {
  double power_w = 0;     ///< drawn while the device is busy
  double throughput = 0;  ///< while it is busy
  double limit_w = 0;     ///< the power limit that selects this state; 0 if it is selected otherwise
};

/// The temperature tends to ambient + resistance·P, with the time constant.
struct ThermalModel {
  double ambient_c = 25;
  double resistance_k_per_w = 0.1;
  double time_constant_s = 20;
};

/// The figures are first guesses, which the governor corrects from what it observes.
struct PowerDevice {
  static constexpr Size max_states = 32;

  std::string id{};                  ///< for a GPU, its UUID
  std::vector<PowerState> states{};  ///< from the lowest setting to the highest, in which the device starts
  double idle_w = 0;                 ///< awake, with no work
  std::optional<double> parked_w{};  ///< if unset, a parked device merely idles
  double wake_s = 0;                 ///< from parked to working, at idle power
  std::optional<ThermalModel> thermal{};  ///< if unset, the highest state is guessed to reach 75 °C
};

/// In place of an index into PowerDevice::states.
inline constexpr int parked_state = -1;

/// One device over the time since the previous step. A reading that is unset, or that no device could give,
/// counts as missing.
struct DeviceObservation {
  std::string id{};
  std::optional<double> power_w{};  ///< the mean
  std::optional<double> temperature_c{};
  std::optional<double> busy{};       ///< the fraction of the time in which it worked
  std::optional<double> work_done{};  ///< by this device
  std::optional<int> state{};         ///< the one that was in force; if unset, the one last decided
  Size faults = 0;                    ///< checkmat's events
  Size ecc_corrected = 0;             ///< new errors, not a running total
  Size ecc_uncorrected = 0;
};

}  // namespace checkmat
