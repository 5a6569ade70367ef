#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <numbers>
#include <random>
#include <string>
#include <utility>

#include "baselines.hpp"
#include "plant.hpp"
#include "scenario.hpp"

namespace checkmat {
namespace detail {
namespace {

using Policy = std::function<std::vector<Order>(const Observations&, std::optional<double> cap_w)>;

/// What the governor is told: each figure is off by the model error, which varies smoothly along the curve.
std::vector<PowerDevice> guessed_devices(const ClusterScenario& scenario) {
  std::mt19937_64 random{~scenario.seed};
  const auto draw_phase = [&] {
    return 2 * std::numbers::pi * std::ldexp(static_cast<double>(random()), -64);
  };
  const auto error = [&](double phase) { return scenario.model_error * (1 + std::sin(phase) / 3); };
  std::vector<PowerDevice> devices(static_cast<std::size_t>(scenario.devices), true_device(scenario));
  for (std::size_t d = 0; d < devices.size(); ++d) {
    PowerDevice& device = devices[d];
    device.id = std::to_string(d);
    const double power_phase = draw_phase();
    const double speed_phase = draw_phase();
    device.idle_w *= 1 - error(power_phase);
    for (std::size_t k = 0; k < device.states.size(); ++k) {
      const double along =
          std::numbers::pi * static_cast<double>(k) / static_cast<double>(device.states.size());
      device.states[k].power_w *= 1 - error(power_phase + along);
      device.states[k].throughput *= 1 + error(speed_phase + along);
      device.idle_w = std::min(device.idle_w, device.states[k].power_w);
    }
    device.parked_w = std::min(*device.parked_w * (1 - error(power_phase)), device.idle_w);
    device.thermal->resistance_k_per_w *= 1 - error(draw_phase());
    device.thermal->time_constant_s *= 1 + error(draw_phase());
  }
  return devices;
}

SimulationReport run_cluster(const ClusterScenario& scenario, const Arrivals& arrivals, const Policy& policy,
                             const std::function<void(const SimulatedStep&)>& on_step) {
  Plant plant{scenario, arrivals};
  // Until the first decision takes effect, the devices run as they start.
  const Order start{static_cast<int>(scenario.curve.size()) - 1};
  std::deque<std::vector<Order>> pending(static_cast<std::size_t>(scenario.delay_steps),
                                         std::vector(static_cast<std::size_t>(scenario.devices), start));
  for (std::size_t time = 0; time < arrivals.steps(); ++time) {
    pending.push_back(policy(plant.observations(), cap_at(scenario, static_cast<Size>(time))));
    const SimulatedStep step = plant.step(pending.front());
    pending.pop_front();
    if (on_step) on_step(step);
  }
  return plant.result();
}

std::vector<Order> orders_of(const Decision& decision, Size devices) {
  std::vector<Order> orders(static_cast<std::size_t>(devices));
  for (const DeviceDecision& device : decision.devices)
    orders[std::stoul(device.id)] = {device.state, device.share, device.duty};
  return orders;
}

}  // namespace
}  // namespace detail

std::string_view to_string(PowerPolicy policy) {
  switch (policy) {
    case PowerPolicy::mpc:
      return "mpc";
    case PowerPolicy::mpc_no_reliability:
      return "mpc-no-reliability";
    case PowerPolicy::pi:
      return "pi";
    case PowerPolicy::fixed:
      return "static";
    case PowerPolicy::none:
      return "none";
  }
  return "unknown";
}

SimulationReport simulate(const ClusterScenario& scenario, PowerPolicy policy,
                          const std::function<void(const SimulatedStep&)>& on_step) {
  detail::require_valid(scenario);
  const detail::Arrivals arrivals{scenario};
  if (policy == PowerPolicy::mpc || policy == PowerPolicy::mpc_no_reliability) {
    GovernorOptions options = scenario.governor;
    options.reliability = policy == PowerPolicy::mpc;
    Governor governor{detail::guessed_devices(scenario), options};
    const auto govern = [&](const Observations& observations, std::optional<double> cap_w) {
      governor.set_cap(cap_w);
      return detail::orders_of(governor.step(observations), scenario.devices);
    };
    return detail::run_cluster(scenario, arrivals, govern, on_step);
  }
  detail::Baseline baseline = detail::tuned_baseline(scenario, arrivals, policy);
  const auto control = [&](const Observations& observations, std::optional<double> cap_w) {
    return baseline.orders(baseline.control(*observations.backlog, cap_w), observations);
  };
  SimulationReport result = detail::run_cluster(scenario, arrivals, control, on_step);
  if (policy != PowerPolicy::none) result.setting = baseline.describe();
  return result;
}

}  // namespace checkmat
