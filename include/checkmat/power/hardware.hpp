#pragma once

// What a PowerRunner reads and sets. nvml.hpp has both for NVIDIA GPUs.

#include <optional>
#include <string>
#include <vector>

#include <checkmat/power/governor.hpp>

namespace checkmat {

class PowerSensor {
 public:
  PowerSensor() = default;
  PowerSensor(const PowerSensor&) = delete;
  PowerSensor& operator=(const PowerSensor&) = delete;
  virtual ~PowerSensor() = default;

  /// Given the devices' ids, fills in power, temperature and ECC errors since the last call, as far as they
  /// can be read, and erases the devices that have vanished.
  virtual void read(std::vector<DeviceObservation>& devices) = 0;
};

class PowerActuator {
 public:
  PowerActuator() = default;
  PowerActuator(const PowerActuator&) = delete;
  PowerActuator& operator=(const PowerActuator&) = delete;
  virtual ~PowerActuator() = default;

  /// Puts the devices into their states.
  virtual void apply(const Decision& decision) = 0;

  /// The limit that is in force, if it can be read back.
  [[nodiscard]] virtual std::optional<double> limit_w(const std::string& /*id*/) { return {}; }

  /// The device is no longer governed, and should be left as it was found.
  virtual void release(const std::string& /*id*/) {}
};

}  // namespace checkmat
