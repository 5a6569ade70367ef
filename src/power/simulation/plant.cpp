#include "plant.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "scenario.hpp"

namespace checkmat::detail {

Plant::Plant(const ClusterScenario& scenario, const Arrivals& arrivals)
    : scenario_{&scenario},
      arrivals_{&arrivals},
      device_{true_device(scenario)},
      queue_{arrivals},
      random_{scenario.seed} {
  const double idle_c = scenario.thermal.ambient_c + scenario.thermal.resistance_k_per_w * device_.idle_w;
  for (Size d = 0; d < scenario.devices; ++d) {
    units_.push_back({static_cast<int>(device_.states.size()) - 1, idle_c, {scenario.governor.wear, idle_c}});
    observations_.devices.push_back({.id = std::to_string(d), .temperature_c = reading(idle_c)});
  }
  observations_.backlog = 0;
}

double Plant::reading(double value) {
  return scenario_->sensor_noise > 0 ? value * (1 + scenario_->sensor_noise * normal_(random_)) : value;
}

/// One that is working, if any is.
void Plant::lose_one() { std::ranges::max_element(units_, {}, &Unit::capacity)->lost = true; }

void Plant::obey(Unit& unit, const Order& order) {
  unit.capacity = 0;
  if (unit.lost) return;
  if (order.state != unit.state) {
    const WearModel& wear = scenario_->governor.wear;
    const bool parks_or_wakes = order.state == parked_state || unit.state == parked_state;
    totals_.switching_hazard += parks_or_wakes ? wear.park_wear_s : wear.switch_wear_s;
    ++totals_.state_switches;
    if (unit.state == parked_state) unit.waking_s = device_.wake_s;
    unit.state = order.state;
  }
  if (unit.state == parked_state) return;
  const double awake = std::clamp(1 - unit.waking_s, 0.0, order.duty);
  if (order.share > 0)
    unit.capacity = awake * device_.states[static_cast<std::size_t>(unit.state)].throughput;
  unit.waking_s = std::max(unit.waking_s - 1, 0.0);
}

/// Each device takes its share, and those that have time to spare take what the others could not.
void Plant::deal(double served, const std::vector<Order>& orders) {
  double shares = 0;
  for (std::size_t d = 0; d < units_.size(); ++d) shares += units_[d].capacity > 0 ? orders[d].share : 0;
  double left = served;
  double spare = 0;
  for (std::size_t d = 0; d < units_.size(); ++d) {
    Unit& unit = units_[d];
    unit.work = unit.capacity > 0 ? std::min(served * orders[d].share / shares, unit.capacity) : 0;
    left -= unit.work;
    spare += unit.capacity - unit.work;
  }
  if (left <= 0 || spare <= 0) return;
  for (Unit& unit : units_) unit.work += (unit.capacity - unit.work) * std::min(left / spare, 1.0);
}

/// Gives the device's power.
double Plant::run(std::size_t d) {
  Unit& unit = units_[d];
  double busy = 0;
  double power_w = *device_.parked_w;
  if (unit.state != parked_state) {
    const PowerState& state = device_.states[static_cast<std::size_t>(unit.state)];
    busy = unit.work / state.throughput;
    power_w = device_.idle_w + busy * (state.power_w - device_.idle_w);
  }
  const ThermalModel& thermal = scenario_->thermal;
  const double steady_c = thermal.ambient_c + thermal.resistance_k_per_w * power_w;
  unit.temperature_c = steady_c + (unit.temperature_c - steady_c) * std::exp(-1 / thermal.time_constant_s);
  unit.cycles.add(unit.temperature_c);
  totals_.thermal_hazard += thermal_hazard(scenario_->governor.wear, unit.temperature_c);
  ++device_seconds_;
  observations_.devices.push_back({.id = std::to_string(d),
                                   .power_w = reading(power_w),
                                   .temperature_c = reading(unit.temperature_c),
                                   .busy = busy,
                                   .work_done = reading(unit.work),
                                   .state = unit.state});
  return power_w;
}

SimulatedStep Plant::step(const std::vector<Order>& orders) {
  if (scenario_->lose_device_at_s == time_s_) lose_one();
  SimulatedStep step{.time_s = time_s_,
                     .load = arrivals_->during(static_cast<std::size_t>(time_s_)),
                     .cap_w = cap_at(*scenario_, time_s_),
                     .temperature_c = scenario_->thermal.ambient_c};
  for (std::size_t d = 0; d < units_.size(); ++d) {
    obey(units_[d], orders[d]);
    step.capacity += units_[d].capacity;
  }
  const WorkQueue::Service service = queue_.serve(step.capacity);
  deal(service.served, orders);
  step.served = service.served;
  step.late = service.late;
  step.backlog = queue_.backlog();

  observations_.devices.clear();
  for (std::size_t d = 0; d < units_.size(); ++d) {
    if (units_[d].lost) continue;
    step.power_w += run(d);
    step.awake += units_[d].state != parked_state ? 1 : 0;
    step.temperature_c = std::max(step.temperature_c, units_[d].temperature_c);
  }
  observations_.backlog = step.backlog;
  observations_.arrived = step.load;

  totals_.energy_j += step.power_w;
  totals_.peak_power_w = std::max(totals_.peak_power_w, step.power_w);
  totals_.steps_over_cap += step.cap_w && step.power_w > *step.cap_w * (1 + 1e-9) ? 1 : 0;
  ++time_s_;
  return step;
}

SimulationReport Plant::result() const {
  SimulationReport result = totals_;
  result.deadline_miss_fraction = queue_.miss_fraction();
  for (const Unit& unit : units_) result.cycling_hazard += unit.cycles.wear();
  for (double* hazard : {&result.thermal_hazard, &result.cycling_hazard, &result.switching_hazard}) {
    *hazard /= std::max(device_seconds_, 1.0);
    result.relative_hazard += *hazard;
  }
  return result;
}

}  // namespace checkmat::detail
