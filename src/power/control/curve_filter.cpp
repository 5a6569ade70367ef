#include "curve_filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <checkmat/power/device.hpp>

namespace checkmat::detail {
namespace {

constexpr double common_error = 0.87;  // shares of the prior's variance
constexpr double smooth_error = 0.12;
constexpr double smooth_length = 0.3;  // as a fraction of the curve
constexpr double drift_time_s = 1e4;
constexpr double least_noise = 0.01;
constexpr double most_noise = 0.15;
constexpr double noise_gain = 0.05;
constexpr double surprise_sigmas = 3.5;

}  // namespace

CurveFilter::CurveFilter(std::size_t points, double uncertainty)
    : mean_(points),
      covariance_(points * points),
      correlation_(2 * points - 1, 1),
      prior_variance_{uncertainty * uncertainty} {
  for (std::size_t d = 1; d < points; ++d) {
    const double x = static_cast<double>(d) / (smooth_length * static_cast<double>(points));
    correlation_[points - 1 + d] = common_error + smooth_error * std::exp(-x * x / 2);
    correlation_[points - 1 - d] = correlation_[points - 1 + d];
  }
  blend(0, prior_variance_);
}

void CurveFilter::blend(double keep, double add) {
  const std::size_t n = mean_.size();
  for (std::size_t i = 0; i < n; ++i) {
    const double* correlation = &correlation_[n - 1 - i];
    double* row = &covariance_[i * n];
    for (std::size_t j = 0; j < n; ++j) row[j] = keep * row[j] + add * correlation[j];
  }
}

void CurveFilter::age(double seconds) {
  const double lost = seconds / (seconds + drift_time_s);
  blend(1 - lost, lost * prior_variance_);
}

void CurveFilter::relax(double seconds) {
  for (double& mean : mean_) mean *= drift_time_s / (seconds + drift_time_s);
}

void CurveFilter::doubt(double change) {
  // What was known is discounted as doubt is added, so repeated surprises cannot pile up without bound.
  const double variance = std::min(change * change, 1.0);
  blend(1 - variance / 2, variance);
}

void CurveFilter::raise(double change) {
  for (double& mean : mean_) mean += std::max(1 + mean, 0.0) * change;
  doubt(change);
}

void CurveFilter::update(const Probe& h, double value, double size) {
  const double innovation = value - mean(h);
  const double reading_variance = noise_ * size * size;
  const double expected = variance(h) + reading_variance;
  const double surprise = innovation * innovation / expected;
  const bool sudden = surprise > surprise_sigmas * surprise_sigmas;
  const bool low = sudden && innovation < 0;
  const bool believed = !low || was_low_;
  was_low_ = low;
  // The noise is scaled until the innovations have the variance that is expected of them.
  noise_ *= 1 + noise_gain * (std::min(surprise, surprise_sigmas * surprise_sigmas) - 1);
  noise_ = std::clamp(noise_, least_noise * least_noise, most_noise * most_noise);
  if (!believed) return;
  if (sudden) doubt(innovation / (h.a + h.b));

  const std::size_t n = mean_.size();
  std::array<double, PowerDevice::max_states + 2> link{};  // the covariance of each point with the probe
  for (std::size_t k = 0; k < n; ++k)
    link[k] = h.a * covariance_[h.i * n + k] + h.b * covariance_[h.j * n + k];
  const double weight = 1 / (variance(h) + reading_variance);
  for (std::size_t i = 0; i < n; ++i) {
    mean_[i] += link[i] * weight * innovation;
    for (std::size_t j = 0; j < n; ++j) covariance_[i * n + j] -= link[i] * link[j] * weight;
  }
}

}  // namespace checkmat::detail
