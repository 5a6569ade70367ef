#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

#include <checkmat/power/device.hpp>

#include "curve_filter.hpp"
#include "thermal_filter.hpp"

namespace checkmat::detail {

/// What a device did over one step, with missing and impossible readings left unset.
struct Sample {
  double seconds = 0;
  int state = parked_state;
  double busy = 0;
  double work = 0;  ///< as it was reported, or else as the model has it
  std::optional<double> power_w{};
  std::optional<double> throughput{};  ///< while busy
  std::optional<double> temperature_c{};
};

/// A device's power, throughput and temperature, identified online. A device that is busy for the fraction u
/// of the time draws (1 − u)·idle + u·power[state].
class DeviceModel {
 public:
  DeviceModel(const PowerDevice& guess, double uncertainty);

  [[nodiscard]] const PowerDevice& guess() const { return guess_; }
  [[nodiscard]] int states() const { return static_cast<int>(guess_.states.size()); }
  [[nodiscard]] const ThermalFilter& thermal() const { return thermal_; }

  /// `state` may be parked_state.
  [[nodiscard]] double power_w(int state, double busy) const {
    const Probe h = probe(state, busy);
    return h.a * std::max(1 + power_[h.i], least_share_of_top) +
           h.b * std::max(1 + power_[h.j], least_share_of_top);
  }
  [[nodiscard]] double throughput(int state) const {
    const auto k = static_cast<std::size_t>(state);
    return guess_.states[k].throughput * std::exp(std::clamp(throughput_[k], -70.0, 70.0));
  }

  /// What the cap must allow beyond power_w: one standard deviation. For a device whose sensor is stale it is
  /// the first uncertainty again, on top of the higher of the guess and the model.
  [[nodiscard]] double margin_w(int state, double busy, bool stale) const {
    const Probe h = probe(state, busy);
    const double deviation = std::sqrt(power_.variance(h));
    if (!stale) return deviation;
    const double learned = power_w(state, busy);
    return std::max(deviation, std::max(learned, h.a + h.b) * (1 + uncertainty_) - learned);
  }

  /// The variance of the difference between a reading and power_w.
  [[nodiscard]] double reading_variance(int state, double busy) const;

  /// Takes the power to have risen by about this fraction.
  void raise_power(double change) { power_.raise(change); }

  void learn(const Sample& sample);

  [[nodiscard]] PowerDevice identified() const;

 private:
  /// A guess of 0 W could never be corrected by a factor.
  static constexpr double least_share_of_top = 0.01;

  [[nodiscard]] Probe probe(int state, double busy) const {
    const double least_w = least_share_of_top * guess_.states.back().power_w;
    const double idle_w = std::max(guess_.idle_w, least_w);
    if (state == parked_state)
      return guess_.parked_w ? Probe{0, std::max(*guess_.parked_w, least_w)} : Probe{1, idle_w};
    const auto k = static_cast<std::size_t>(state);
    return {1, (1 - busy) * idle_w, k + 2, busy * guess_.states[k].power_w};
  }

  PowerDevice guess_;
  double uncertainty_;
  CurveFilter power_;       ///< relative errors: parked, idle, and then each state
  CurveFilter throughput_;  ///< logarithms, since a guess may even be in the wrong unit
  ThermalFilter thermal_;
};

}  // namespace checkmat::detail
