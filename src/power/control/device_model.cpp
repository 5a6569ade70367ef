#include "device_model.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace checkmat::detail {
namespace {

ThermalModel thermal_guess(const PowerDevice& device) {
  return device.thermal.value_or(ThermalModel{.resistance_k_per_w = 50 / device.states.back().power_w});
}

}  // namespace

DeviceModel::DeviceModel(const PowerDevice& guess, double uncertainty)
    : guess_{guess},
      uncertainty_{uncertainty},
      power_{guess.states.size() + 2, uncertainty},
      throughput_{guess.states.size(), uncertainty},
      thermal_{thermal_guess(guess), guess.idle_w} {}

double DeviceModel::reading_variance(int state, double busy) const {
  const double predicted = power_w(state, busy);
  return power_.variance(probe(state, busy)) + power_.noise() * predicted * predicted;
}

void DeviceModel::learn(const Sample& sample) {
  power_.age(sample.seconds);
  power_.relax(sample.seconds);
  throughput_.age(sample.seconds);
  if (sample.power_w) {
    const Probe h = probe(sample.state, sample.busy);
    power_.update(h, *sample.power_w - (h.a + h.b), power_w(sample.state, sample.busy));
  }
  if (sample.throughput) {
    const auto k = static_cast<std::size_t>(sample.state);
    // A short spell of work gives a rougher reading.
    throughput_.update({k, 1}, std::log(*sample.throughput / guess_.states[k].throughput),
                       1 / std::sqrt(sample.busy));
  }
  // The model's power has less noise than the reading, and exists without one.
  thermal_.update(sample.seconds, power_w(sample.state, sample.busy), sample.temperature_c);
}

PowerDevice DeviceModel::identified() const {
  PowerDevice device = guess_;
  device.idle_w = power_w(0, 0);
  for (int k = 0; k < states(); ++k) {
    PowerState& state = device.states[static_cast<std::size_t>(k)];
    state.power_w = power_w(k, 1);
    state.throughput = throughput(k);
    device.idle_w = std::min(device.idle_w, state.power_w);
  }
  if (device.parked_w) device.parked_w = std::min(power_w(parked_state, 0), device.idle_w);
  device.thermal = thermal_.model();
  return device;
}

}  // namespace checkmat::detail
