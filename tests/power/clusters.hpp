#pragma once

// Clusters for the governor's tests, and a plant for them that shares no code with the simulator.

#include <algorithm>
#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include <checkmat/power/governor.hpp>
#include <checkmat/power/simulation.hpp>

namespace checkmat::test {

inline double draw(std::mt19937& random, double low, double high) {
  return std::uniform_real_distribution{low, high}(random);
}

inline std::vector<PowerDevice> a100s(int count) {
  std::vector<PowerDevice> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int d = 0; d < count; ++d) {
    devices.push_back({.id = "gpu" + std::to_string(d),
                       .states = a100_clock_curve(),
                       .idle_w = 40,
                       .parked_w = 10,
                       .wake_s = 10,
                       .thermal = ThermalModel{30, 0.3, 30}});
  }
  return devices;
}

/// Devices of unlike sizes, efficiencies and cooling, whose curves need not be convex.
inline std::vector<PowerDevice> random_devices(std::mt19937& random, int count, int states) {
  std::vector<PowerDevice> devices = a100s(count);
  for (PowerDevice& device : devices) {
    const double size = draw(random, 0.5, 2);
    device.idle_w = size * draw(random, 20, 60);
    device.parked_w = device.idle_w * draw(random, 0.1, 1);
    device.wake_s = std::max(draw(random, -5, 15), 0.0);
    device.thermal->resistance_k_per_w = draw(random, 0.1, 0.3) / size;
    device.states.clear();
    PowerState state{device.idle_w, 0};
    for (int k = 1; k <= states; ++k) {
      state.power_w += size * draw(random, 50, 250) * k / (states * states);
      state.throughput += size * draw(random, 0.5, 1.5) / states;
      device.states.push_back(state);
    }
  }
  return devices;
}

/// Devices that do exactly as they are told, on one queue.
struct Rack {
  explicit Rack(std::vector<PowerDevice> truth) : devices{std::move(truth)} {
    for (const PowerDevice& device : devices) {
      seen.devices.push_back({.id = device.id});
      temperatures.push_back(device.thermal->ambient_c);
    }
    seen.backlog = 0;
  }

  [[nodiscard]] double top(double PowerState::* figure) const {
    double sum = 0;
    for (const PowerDevice& device : devices) sum += device.states.back().*figure;
    return sum;
  }

  [[nodiscard]] std::size_t index(const std::string& id) const {
    return static_cast<std::size_t>(std::ranges::find(devices, id, &PowerDevice::id) - devices.begin());
  }

  /// Runs one second, and gives the power.
  double run(const Decision& decision, double arrived) {
    const double offered = seen.backlog.value_or(1e20) + arrived;
    double total_w = 0;
    double served = 0;
    seen.devices.clear();
    for (const DeviceDecision& told : decision.devices) {
      const std::size_t position = seen.devices.size();
      const std::size_t d =
          position < devices.size() && devices[position].id == told.id ? position : index(told.id);
      const PowerDevice& device = devices[d];
      const PowerState& state = device.states[static_cast<std::size_t>(std::max(told.state, 0))];
      const double busy = std::min(told.duty, told.share * offered / state.throughput);
      const double power_w = told.parked() ? device.parked_w.value_or(device.idle_w)
                                           : device.idle_w + busy * (state.power_w - device.idle_w);
      const ThermalModel& thermal = *device.thermal;
      temperatures[d] += (thermal.ambient_c + thermal.resistance_k_per_w * power_w - temperatures[d]) /
                         thermal.time_constant_s;
      seen.devices.push_back({told.id, power_w, temperatures[d], busy, busy * state.throughput, told.state});
      total_w += power_w;
      served += busy * state.throughput;
    }
    if (seen.backlog) seen.backlog = std::max(offered - served, 0.0);
    seen.arrived = arrived;
    return total_w;
  }

  /// Governs a steady load, and gives the last decision.
  Decision settle(Governor& governor, double load, int steps) {
    Decision decision;
    for (int step = 0; step < steps; ++step) {
      decision = governor.step(seen);
      power_w = run(decision, load);
    }
    return decision;
  }

  std::vector<PowerDevice> devices;
  std::vector<double> temperatures;
  Observations seen;
  double power_w = 0;  ///< in settle()'s last step
};

}  // namespace checkmat::test
