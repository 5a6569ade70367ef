#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include <checkmat/power/device.hpp>

namespace checkmat::detail {

/// An extended Kalman filter for a device's temperature and its ThermalModel. Regressing one noisy reading on
/// the one before would bias the time constant.
class ThermalFilter {
 public:
  ThermalFilter(const ThermalModel& guess, double power_w);

  /// Advances by `seconds` at this power, and then takes the reading, if there is one.
  void update(double seconds, double power_w, std::optional<double> temperature_c);

  [[nodiscard]] double temperature_c() const { return x_[0]; }
  [[nodiscard]] const ThermalModel& model() const { return model_; }

  /// Where this power leads.
  [[nodiscard]] double steady_c(double power_w) const {
    return std::min(model_.ambient_c + model_.resistance_k_per_w * power_w, hottest_c);
  }

 private:
  using Vector = std::array<double, 4>;

  static constexpr double coldest_c = -50;
  static constexpr double hottest_c = 200;

  void predict(double seconds, double power_w);
  void correct(double temperature_c);

  ThermalModel guess_;
  ThermalModel model_;
  Vector x_;  ///< T, the ambient, the resistance over its guess, and 1/τ over its guess
  std::array<Vector, 4> covariance_{};
  double noise_ = 4;  ///< of a reading, in K²
};

}  // namespace checkmat::detail
