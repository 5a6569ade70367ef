#include "forecast.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace checkmat::detail {
namespace {

// In horizons. The last two smoothers follow a trend.
constexpr std::array smoother_memories{1.0 / 64, 1.0 / 16, 1.0 / 4, 1.0 / 2, 1.0, 1.0 / 16, 1.0 / 2};
constexpr std::size_t plain_smoothers = 5;
constexpr double selectivity = 32;  // a smoother with 2% more squared error has half the weight
constexpr double surprise_memory_s = 3600;

}  // namespace

void Forecast::add(double seconds, double arrived) {
  const Mark now{marks_.back().time_s + seconds, marks_.back().total + arrived};
  if (now.time_s <= marks_.back().time_s) {
    marks_.back().total = now.total;
    return;
  }
  smooth(seconds, arrived / seconds, now.time_s);
  marks_.push_back({now.time_s, now.total, load_});
  while (marks_.size() > 2 && marks_[1].time_s <= now.time_s - std::max(horizon_s_, deadline_s_))
    marks_.pop_front();

  for (std::size_t k = 0; k < windows; ++k) {
    surprises_[k] *= std::exp(-seconds / surprise_memory_s);
    const Mark start = before(window_s(k));
    if (start.time_s < horizon_s_) continue;  // the first forecasts rest on too little
    surprises_[k] = std::max(surprises_[k], std::abs(now.total - start.total - start.load * window_s(k)));
  }
}

void Forecast::smooth(double seconds, double load, double age_s) {
  // At the start, each average is the plain mean of what there is.
  const auto gain = [&](double memory_s) {
    return std::max(-std::expm1(-seconds / memory_s), seconds / age_s);
  };
  const double error_gain = gain(horizon_s_);
  variance_ += error_gain * ((load - load_) * (load - load_) * seconds - variance_);
  for (std::size_t k = 0; k < smoothers_.size(); ++k) {
    Smoother& smoother = smoothers_[k];
    smoother.level += smoother.trend * seconds;
    const double miss = load - smoother.level;
    smoother.error += error_gain * (miss * miss * seconds - smoother.error);
    const double memory_s = smoother_memories[k] * horizon_s_;
    const double level_gain = gain(memory_s);
    smoother.level += level_gain * miss;
    if (k >= plain_smoothers && age_s > memory_s)  // critically damped
      smoother.trend += level_gain * level_gain / (4 * seconds) * miss;
  }

  const double least = std::ranges::min(smoothers_, {}, &Smoother::error).error;
  double weights = 0;
  load_ = 0;
  trend_ = 0;
  for (const Smoother& smoother : smoothers_) {
    const double weight = smoother.error > least ? std::pow(least / smoother.error, selectivity) : 1;
    weights += weight;
    load_ += weight * smoother.level;
    trend_ += weight * smoother.trend;
  }
  load_ /= weights;
  trend_ /= weights;
}

double Forecast::load(double seconds) const {
  return std::max(load_ + trend_ * std::min(seconds, horizon_s_ / 2) / 2, 0.0);
}

double Forecast::spread() const { return std::sqrt(variance_); }

double Forecast::window_s(std::size_t k) const {
  return std::ldexp(horizon_s_, -static_cast<int>(windows - 1 - k));
}

double Forecast::ignorance() const { return std::exp(-marks_.back().time_s / (2 * horizon_s_)); }

Forecast::Mark Forecast::before(double seconds) const {
  const double time_s = marks_.back().time_s - seconds;
  const auto after = std::ranges::upper_bound(marks_, time_s, {}, &Mark::time_s);
  if (after == marks_.end()) return marks_.back();
  if (after == marks_.begin()) return *after;
  const Mark& earlier = *std::prev(after);
  const double part = (time_s - earlier.time_s) / (after->time_s - earlier.time_s);
  return {time_s, std::lerp(earlier.total, after->total, part), earlier.load};
}

}  // namespace checkmat::detail
