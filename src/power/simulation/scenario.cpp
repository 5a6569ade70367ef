#include "scenario.hpp"

#include <algorithm>
#include <cstddef>

#include <checkmat/core/error.hpp>

#include "power/control/ladder.hpp"
#include "power/ranges.hpp"

namespace checkmat {

std::vector<PowerState> a100_clock_curve() {
  // 210, 330, 465, 600, 735, 870, 1005, 1140, 1275 and 1410 MHz
  return {{42.002, 0.1497}, {47.026, 0.2353}, {52.724, 0.3315}, {58.598, 0.4277},  {64.991, 0.5240},
          {71.457, 0.6203}, {78.121, 0.7165}, {91.995, 0.8075}, {116.619, 0.9056}, {153.408, 1}};
}

namespace detail {

void require_valid(const ClusterScenario& scenario) {
  require_range("the seconds of load", static_cast<double>(scenario.load.size()), 1,
                ClusterScenario::max_seconds);
  for (const double load : scenario.load) require_range("load", load, 0, 1e9);
  require_range("devices", static_cast<double>(scenario.devices), 1, ClusterScenario::max_devices);
  require_range("idle_w", scenario.idle_w, 0, most_watts);
  require_range("parked_w", scenario.parked_w, 0, scenario.idle_w);
  require_range("wake_s", scenario.wake_s, 0, most_seconds);
  require_valid(PowerDevice{.id = "curve", .states = scenario.curve, .thermal = scenario.thermal});
  require_valid(scenario.governor);
  require_range("period_s", scenario.governor.period_s, 1, 1);
  require_range("deadline_s", scenario.governor.deadline_s, 0, 86'400);
  require_range("model_error", scenario.model_error, -0.5, 0.5);
  require_range("sensor_noise", scenario.sensor_noise, 0, 0.5);
  require_range("delay_steps", static_cast<double>(scenario.delay_steps), 0, 60);
  const auto last_s = static_cast<double>(scenario.load.size() - 1);
  require_range("lose_device_at_s", static_cast<double>(scenario.lose_device_at_s.value_or(0)), 0, last_s);
  if (!scenario.cap_step) return;
  require_range("cap_step.time_s", static_cast<double>(scenario.cap_step->time_s), 0, last_s);
  require_valid_cap(scenario.cap_step->cap_w);
}

PowerDevice true_device(const ClusterScenario& scenario) {
  PowerDevice device{.states = scenario.curve,
                     .idle_w = scenario.idle_w,
                     .wake_s = scenario.wake_s,
                     .thermal = scenario.thermal};
  for (PowerState& state : device.states) {
    state.throughput /= scenario.curve.back().throughput * static_cast<double>(scenario.devices);
    device.idle_w = std::min(device.idle_w, state.power_w);
  }
  device.parked_w = std::min(scenario.parked_w, device.idle_w);
  return device;
}

std::optional<double> cap_at(const ClusterScenario& scenario, Size time_s) {
  if (scenario.cap_step && time_s >= scenario.cap_step->time_s) return scenario.cap_step->cap_w;
  return scenario.governor.cap_w;
}

std::vector<int> efficient_states(const PowerDevice& device, std::optional<double> from_w) {
  std::vector<Offer> offers;
  offers.reserve(device.states.size() + 1);
  for (const PowerState& state : device.states) offers.push_back({state.throughput, state.power_w});
  if (from_w) offers.push_back({0, *from_w});
  Choices one_device;
  one_device.first.push_back(offers.size());
  const Ladder ladder = make_ladder(one_device, offers);
  std::vector<int> states;
  if (!from_w) states.push_back(static_cast<int>(ladder.bottom[0]));
  for (const Rung& rung : ladder.rungs) states.push_back(static_cast<int>(rung.choice));
  return states;
}

}  // namespace detail
}  // namespace checkmat
