#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include <checkmat/power/indices.hpp>

namespace checkmat::detail {

/// The wear of a temperature history, by four-point rainflow counting as the history comes.
class Rainflow {
 public:
  Rainflow(const WearModel& model, double temperature_c) : model_{&model}, turns_{temperature_c} {}

  void add(double temperature_c) {
    if (temperature_c == turns_.back()) return;
    std::size_t n = turns_.size();
    if (n > 1 && (temperature_c > turns_[n - 1]) == (turns_[n - 1] > turns_[n - 2])) turns_.pop_back();
    turns_.push_back(temperature_c);
    // A swing that is no larger than those on both sides of it is a whole cycle.
    for (n = turns_.size(); n >= 4 && range(n - 3) <= range(n - 4) && range(n - 3) <= range(n - 2); n -= 2) {
      closed_ += cycle_wear(*model_, range(n - 3));
      turns_[n - 3] = turns_[n - 1];
      turns_.resize(n - 2);
    }
  }

  /// Each swing that is still open counts as half a cycle.
  [[nodiscard]] double wear() const {
    double open = 0;
    for (std::size_t k = 0; k + 1 < turns_.size(); ++k) open += cycle_wear(*model_, range(k)) / 2;
    return closed_ + open;
  }

 private:
  [[nodiscard]] double range(std::size_t k) const { return std::abs(turns_[k + 1] - turns_[k]); }

  const WearModel* model_;
  std::vector<double> turns_;
  double closed_ = 0;
};

}  // namespace checkmat::detail
