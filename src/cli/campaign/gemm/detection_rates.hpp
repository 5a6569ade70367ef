#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>

#include "cli/console.hpp"

namespace checkmat::cli {

/// How often a flipped bit was caught, by its position and by the size of the error.
class DetectionRates {
 public:
  /// `error` is over the block's rms, and may be NaN or Inf.
  void add(int bit, double error, bool caught) {
    if (std::isnan(error)) error = std::numeric_limits<double>::infinity();
    const auto bin = static_cast<int>(std::clamp(std::floor(std::log2(error)), lowest_bin, highest_bin));
    for (Count* count : {&by_bit_[bit], &by_bin_[bin]}) {
      ++count->trials;
      count->caught += caught ? 1 : 0;
    }
    if (!caught) largest_missed_ = std::max(largest_missed_, error);
    flips_.push_back({{"bit", bit}, {"error", error}, {"caught", caught}});
  }

  [[nodiscard]] Json json() const {
    return {{"largest_missed", largest_missed_},
            {"by_bit", table(by_bit_)},
            {"by_log2_error", table(by_bin_)},
            {"flips", flips_}};
  }

 private:
  static constexpr double lowest_bin = -64;
  static constexpr double highest_bin = 8;

  struct Count {
    Size trials = 0;
    Size caught = 0;
  };

  static Json table(const std::map<int, Count>& counts) {
    Json rows = Json::object();
    for (const auto& [key, count] : counts) {
      const double rate = static_cast<double>(count.caught) / static_cast<double>(count.trials);
      rows[std::to_string(key)] = {
          {"trials", count.trials}, {"caught", count.caught}, {"rate", std::round(rate * 1e6) / 1e6}};
    }
    return rows;
  }

  std::map<int, Count> by_bit_;
  std::map<int, Count> by_bin_;
  double largest_missed_ = 0;
  Json flips_ = Json::array();
};

}  // namespace checkmat::cli
