#include "thermal_filter.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace checkmat::detail {
namespace {

constexpr std::array thermal_prior{900.0, 64.0, 0.25, 0.25};  // variances
constexpr std::array thermal_drift{1e-2, 1e-4, 1e-7, 1e-7};   // and their growth per second

}  // namespace

ThermalFilter::ThermalFilter(const ThermalModel& guess, double power_w)
    : guess_{guess}, model_{guess}, x_{steady_c(power_w), guess.ambient_c, 1, 1} {
  for (std::size_t k = 0; k < x_.size(); ++k) covariance_[k][k] = thermal_prior[k];
}

void ThermalFilter::update(double seconds, double power_w, std::optional<double> temperature_c) {
  predict(seconds, power_w);
  if (temperature_c > coldest_c && temperature_c < hottest_c) correct(*temperature_c);
}

void ThermalFilter::predict(double seconds, double power_w) {
  const double remaining = std::exp(-seconds / model_.time_constant_s);
  const double gap = x_[0] - steady_c(power_w);
  const Vector slope{remaining, 1 - remaining,
                     (1 - remaining) * std::min(guess_.resistance_k_per_w * power_w, hottest_c),
                     -gap * remaining * seconds / guess_.time_constant_s};
  x_[0] -= gap * (1 - remaining);

  // Only T moves, so only the first row and column of the covariance change.
  Vector row{};
  for (std::size_t i = 0; i < row.size(); ++i) {
    for (std::size_t j = 0; j < row.size(); ++j) row[j] += slope[i] * covariance_[i][j];
  }
  row[0] = row[0] * slope[0] + row[1] * slope[1] + row[2] * slope[2] + row[3] * slope[3];
  for (std::size_t k = 0; k < row.size(); ++k) covariance_[0][k] = covariance_[k][0] = row[k];
  for (std::size_t k = 0; k < row.size(); ++k) {
    const double room = std::max(thermal_prior[k] - covariance_[k][k], 0.0);
    covariance_[k][k] += std::min(thermal_drift[k] * seconds, room);
  }
}

void ThermalFilter::correct(double temperature_c) {
  const Vector link = covariance_[0];
  const double innovation = temperature_c - x_[0];
  const double weight = 1 / (link[0] + noise_);
  for (std::size_t i = 0; i < link.size(); ++i) {
    x_[i] += link[i] * weight * innovation;
    for (std::size_t j = 0; j < link.size(); ++j) covariance_[i][j] -= link[i] * link[j] * weight;
  }
  noise_ =
      std::clamp(noise_ * (1 + 0.05 * (std::min(innovation * innovation * weight, 10.0) - 1)), 0.25, 100.0);
  x_ = {std::clamp(x_[0], coldest_c, hottest_c), std::clamp(x_[1], coldest_c, 150.0),
        std::clamp(x_[2], 0.05, 20.0), std::clamp(x_[3], 0.05, 20.0)};
  model_ = {x_[1], guess_.resistance_k_per_w * x_[2], guess_.time_constant_s / x_[3]};
}

}  // namespace checkmat::detail
