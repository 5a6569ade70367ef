#pragma once

#include <array>
#include <cstddef>
#include <deque>

namespace checkmat::detail {

/// Forecasts the load, in work per second, from the arrivals so far. Exponential smoothers of several
/// memories run side by side, and each is weighted by how well it has predicted of late.
class Forecast {
 public:
  static constexpr std::size_t windows = 7;

  Forecast(double horizon_s, double deadline_s) : horizon_s_{horizon_s}, deadline_s_{deadline_s} {}

  void add(double seconds, double arrived);

  /// The mean over the next `seconds`. A trend is followed for half of the horizon.
  [[nodiscard]] double load(double seconds) const;

  /// The work of the next t seconds has a standard deviation of spread·√t.
  [[nodiscard]] double spread() const;

  /// Each window is twice as long as the one before, and the last is the horizon.
  [[nodiscard]] double window_s(std::size_t k) const;

  /// The most by which the work of a window has exceeded its forecast, fading over an hour.
  [[nodiscard]] double surprise(std::size_t k) const { return surprises_[k]; }

  /// Falls from 1 to 0 as arrivals are seen.
  [[nodiscard]] double ignorance() const;

  /// The work that arrived in the last `seconds`, at most the deadline or the horizon.
  [[nodiscard]] double recent(double seconds) const { return marks_.back().total - before(seconds).total; }

 private:
  struct Smoother {
    double level = 0;
    double trend = 0;
    double error = 0;  ///< the mean of (load − level)²·seconds
  };
  struct Mark {
    double time_s = 0;
    double total = 0;  ///< of the arrivals
    double load = 0;   ///< as it was forecast
  };

  void smooth(double seconds, double load, double age_s);
  [[nodiscard]] Mark before(double seconds) const;

  double horizon_s_;
  double deadline_s_;
  std::array<Smoother, 7> smoothers_{};
  std::array<double, windows> surprises_{};
  double load_ = 0;
  double trend_ = 0;
  double variance_ = 0;
  std::deque<Mark> marks_{Mark{}};
};

}  // namespace checkmat::detail
