#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>
#include <vector>

#include <checkmat/check/injector.hpp>

#include "reference.hpp"

namespace checkmat::cli {

/// Knows y = αAx + βy₀ for one x and y₀, and the floor τ·dᵢ·maxₖ(sₖ/dₖ) above which an error must be caught.
template <Real T>
class ProductJudge {
 public:
  /// Draws a y₀ of the size of each row's terms, so that neither part of the sum hides the other.
  ProductJudge(const CsrMatrix<T>& a, const std::vector<T>& x, std::mt19937_64& random) {
    constexpr long double tau = std::same_as<T, double> ? 1e-9L : 1e-2L;
    std::uniform_real_distribution<double> share{-1, 1};
    long double scale = 0;
    for (std::size_t i = 0; i + 1 < a.offsets.size(); ++i) {
      const RowSums row = sum_row(a, i, x);
      if (row.weights > 0) scale = std::max(scale, row.magnitudes / row.weights);
      in_range_ = in_range_ && 4 * row.magnitudes < Limits::max();
      product_.push_back(static_cast<double>(row.product));
      floor_.push_back(static_cast<double>(row.weights));
      old_y_.push_back(static_cast<T>(share(random) * (row.weights > 0 ? row.magnitudes : 1)));
    }
    for (std::size_t i = 0; i < floor_.size(); ++i) {
      const long double underflow =
          static_cast<long double>(a.offsets[i + 1] - a.offsets[i]) * Limits::denorm_min();
      floor_[i] = static_cast<double>(tau * floor_[i] * scale + underflow);
    }
  }

  /// False if the product is not finite in T, or is close to that.
  [[nodiscard]] bool in_range() const { return in_range_; }

  [[nodiscard]] const std::vector<T>& old_y() const { return old_y_; }

  [[nodiscard]] bool is_right(const std::vector<T>& y, T alpha, T beta) const {
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double error = std::abs(y[i] - expected(i, alpha, beta));
      if (std::isnan(error) || error > allowed(i, alpha, beta)) return false;
    }
    return true;
  }

  /// Aims a flip in a row's sum or output so that the error is between 1 and 2 times what is allowed there.
  /// False, with `faults` unchanged, if the rows that it samples have no such bit.
  bool aim_just_above_floor(FaultOptions& faults, T alpha, T beta, std::mt19937_64& random) const {
    using Word = std::conditional_t<std::same_as<T, double>, std::uint64_t, std::uint32_t>;
    constexpr int sampled_rows = 256;
    const bool in_sum = faults.site == Site::compute;
    for (int sample = 0; sample < sampled_rows && !floor_.empty(); ++sample) {
      const std::size_t i = random() % floor_.size();
      const auto value = static_cast<T>(in_sum ? product_[i] : expected(i, alpha, beta));
      const double least = allowed(i, alpha, beta) / (in_sum ? std::abs(alpha) : 1);
      for (int bit = 0; bit < std::numeric_limits<Word>::digits; ++bit) {
        const auto flipped = std::bit_cast<T>(std::bit_cast<Word>(value) ^ (Word{1} << bit));
        if (const double error = std::abs(flipped - value); error > least && error <= 2 * least) {
          faults.element = static_cast<Size>(i);
          faults.bit = bit;
          return true;
        }
      }
    }
    return false;
  }

 private:
  using Limits = std::numeric_limits<T>;

  [[nodiscard]] double expected(std::size_t i, double alpha, double beta) const {
    return alpha * product_[i] + beta * old_y_[i];
  }

  [[nodiscard]] double allowed(std::size_t i, double alpha, double beta) const {
    return std::abs(alpha) * floor_[i] + 2 * double{Limits::epsilon()} * std::abs(beta * old_y_[i]);
  }

  std::vector<double> product_;
  std::vector<double> floor_;
  std::vector<T> old_y_;
  bool in_range_ = true;
};

}  // namespace checkmat::cli
