#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/core/event.hpp>
#include <checkmat/power/governor.hpp>
#include <checkmat/power/hardware.hpp>

namespace checkmat {

/// Ties a Governor to a sensor, a Pacer and perhaps an actuator. The caller does its work through run().
/// Any thread may call it, but only one at a time start() and stop().
class PowerRunner {
 public:
  using StepHandler = std::function<void(const Observations&, const Decision&)>;

  /// options.pacing is always on.
  PowerRunner(const std::vector<PowerDevice>& devices, std::shared_ptr<PowerSensor> sensor,
              std::shared_ptr<PowerActuator> actuator, const GovernorOptions& options = {});

  /// Without an actuator, each device must have a single state.
  PowerRunner(const std::vector<PowerDevice>& devices, std::shared_ptr<PowerSensor> sensor,
              const GovernorOptions& options = {})
      : PowerRunner{devices, std::move(sensor), nullptr, options} {}

  PowerRunner(const PowerRunner&) = delete;
  PowerRunner& operator=(const PowerRunner&) = delete;
  ~PowerRunner();

  /// Reads, decides and acts, once; it blocks for as long as the sensor does. If the sensor or the actuator
  /// throws, the step is finished without it, so that pacing still holds the cap, and then that is rethrown.
  Decision step();

  /// Steps now, and then once a period on a thread of its own, which also calls `on_step`.
  void start(StepHandler on_step = {});

  /// Ends that thread, and rethrows the first exception that it met. The last decision stays in force.
  /// From `on_step` it only ends the steps; another thread must still call it before the next start().
  void stop();

  /// Pacer::run, with a patience of one period. False means that this device should not work now.
  /// While a step hangs in the sensor or the actuator, this also decides without them.
  [[nodiscard]] bool run(const std::string& id, const std::function<void()>& work, double amount = 1);

  /// Announces work that has arrived. Until the first call there is taken to be always more.
  void submit(double amount);

  /// Announces that work which was submitted will not be run.
  void withdraw(double amount);

  /// Counts a fault against event.uuid, if that is governed. Call it from a context's on_event.
  void report(const Event& event);

  void set_cap(std::optional<double> cap_w);
  void add_device(const PowerDevice& device);

  /// Also releases the device from the actuator, for which it waits until a step under way has ended.
  void remove_device(const std::string& id);

  /// The latest.
  [[nodiscard]] Decision decision() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace checkmat
