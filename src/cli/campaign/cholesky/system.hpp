#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <utility>
#include <vector>

#include <checkmat/formats/csr.hpp>

#include "cli/campaign/reference.hpp"

namespace checkmat::cli {

/// A·x = b on the host, and the judge of its answers.
template <Real T>
class System {
 public:
  /// The exact x is drawn from ±[1, 2): all ones would hide a fault that only exchanges two elements.
  System(CsrMatrix<T> a, std::uint64_t seed) : a_{std::move(a)} {
    std::mt19937_64 random{seed};
    std::vector<double> x(static_cast<std::size_t>(a_.cols));
    for (double& value : x) {
      value = std::uniform_real_distribution{-1.0, 1.0}(random);
      value += std::copysign(1.0, value);
    }
    for (std::size_t i = 0; std::cmp_less(i, a_.rows); ++i) {
      const RowSums row = sum_row(a_, i, x);
      b_.push_back(static_cast<T>(row.product));
      a_norm_ = std::max(a_norm_, row.weights);
      b_norm_ = std::max(b_norm_, std::abs(row.product));
    }
  }

  [[nodiscard]] const CsrMatrix<T>& a() const { return a_; }
  [[nodiscard]] const std::vector<T>& b() const { return b_; }

  /// Takes the answers of a run without faults for the reference.
  void adopt(const std::vector<T>& x, double logdet) {
    error_ = backward_error(x);
    x_ = x;
    logdet_ = logdet;
  }

  [[nodiscard]] bool is_reference(const std::vector<T>& x) const { return !x_.empty() && x == x_; }

  /// ‖b − Ax‖ / (‖A‖·‖x‖ + ‖b‖) in the ∞-norm; infinite if x is not finite.
  [[nodiscard]] double backward_error(const std::vector<T>& x) const {
    if (is_reference(x)) return error_;
    constexpr std::size_t worth_threads = 50000;
    long double r_norm = 0;
    long double x_norm = 0;
#pragma omp parallel for reduction(max : r_norm, x_norm) if (a_.values.size() > worth_threads)
    for (std::size_t i = 0; i < b_.size(); ++i) {
      r_norm = std::max(r_norm, magnitude(b_[i] - sum_row(a_, i, x).product));
      x_norm = std::max(x_norm, magnitude(x[i]));
    }
    return r_norm == 0 ? 0 : static_cast<double>(magnitude(r_norm / (a_norm_ * x_norm + b_norm_)));
  }

  /// The distance from the reference, over max(n, |logdet|); infinite if `logdet` is not finite.
  [[nodiscard]] double logdet_error(double logdet) const {
    const double scale = std::max({1.0, static_cast<double>(a_.rows), std::abs(logdet_)});
    return static_cast<double>(magnitude((logdet - logdet_) / scale));
  }

 private:
  /// NaN would drop out of a maximum.
  static long double magnitude(long double value) {
    return std::isnan(value) ? std::numeric_limits<long double>::infinity() : std::abs(value);
  }

  CsrMatrix<T> a_;
  std::vector<T> b_, x_;
  long double a_norm_ = 0;
  long double b_norm_ = 0;
  double error_ = 0;
  double logdet_ = 0;
};

}  // namespace checkmat::cli
