#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace checkmat::detail {

/// A reading of a curve: a·θᵢ + b·θⱼ.
struct Probe {
  std::size_t i = 0;
  double a = 0;
  std::size_t j = 0;
  double b = 0;
};

/// A Kalman filter for the corrections θ to the points of a curve. The errors of the points are taken to be
/// mostly common and otherwise smooth, so a reading of one point also tells about the others.
class CurveFilter {
 public:
  CurveFilter(std::size_t points, double uncertainty);

  [[nodiscard]] double operator[](std::size_t k) const { return mean_[k]; }
  [[nodiscard]] double mean(const Probe& h) const { return h.a * mean_[h.i] + h.b * mean_[h.j]; }
  [[nodiscard]] double variance(const Probe& h) const {
    const std::size_t n = mean_.size();
    return std::max(0.0, h.a * h.a * covariance_[h.i * n + h.i] + 2 * h.a * h.b * covariance_[h.i * n + h.j] +
                             h.b * h.b * covariance_[h.j * n + h.j]);
  }

  /// The variance of a reading, as a fraction of the square of its size. It is learned from the innovations.
  [[nodiscard]] double noise() const { return noise_; }

  /// Lets the curve drift: the covariance returns slowly to the prior's.
  void age(double seconds);

  /// Lets the corrections fade as slowly, so that a false one that is never read again does not last.
  void relax(double seconds);

  /// Raises each 1 + θ by this fraction, give or take as much again.
  void raise(double change);

  /// Learns that the probe read `value`, with noise in proportion to `size`. A reading far outside the
  /// prediction means that the curve has changed. If it is far below, it must first be repeated: one false
  /// low reading of power would otherwise break the cap.
  void update(const Probe& h, double value, double size);

 private:
  /// Allows for a sudden change of the whole curve by about this fraction.
  void doubt(double change);

  /// covariance = keep·covariance + add·correlation
  void blend(double keep, double add);

  std::vector<double> mean_;
  std::vector<double> covariance_;
  std::vector<double> correlation_;  ///< by the distance between two points, from −(n − 1) to n − 1
  double prior_variance_;
  double noise_ = 0.05 * 0.05;
  bool was_low_ = false;
};

}  // namespace checkmat::detail
