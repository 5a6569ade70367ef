#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <checkmat/power/simulation.hpp>

namespace checkmat::detail {

/// The work that has arrived by each time. Within a second it arrives evenly.
class Arrivals {
 public:
  explicit Arrivals(const ClusterScenario& scenario)
      : load_{scenario.load}, deadline_s_{scenario.governor.deadline_s} {
    load_.resize(load_.size() + static_cast<std::size_t>(std::ceil(deadline_s_)));
    for (const double load : load_) totals_.push_back(totals_.back() + load);
  }

  [[nodiscard]] std::size_t steps() const { return load_.size(); }
  [[nodiscard]] double during(std::size_t step) const { return load_[step]; }
  [[nodiscard]] double before(std::size_t step) const { return totals_[step]; }
  [[nodiscard]] double total() const { return totals_.back(); }

  /// What must have been done when this step begins.
  [[nodiscard]] double due(std::size_t step) const {
    const double time = std::max(static_cast<double>(step) - deadline_s_, 0.0);
    const auto whole = static_cast<std::size_t>(time);
    return totals_[whole] + (time - static_cast<double>(whole)) * load_[whole];
  }

 private:
  std::vector<double> load_;
  std::vector<double> totals_{0};
  double deadline_s_;
};

/// A fluid queue that is served in order.
class WorkQueue {
 public:
  struct Service {
    double served = 0;
    double late = 0;
  };

  explicit WorkQueue(const Arrivals& arrivals) : arrivals_{&arrivals} {}

  [[nodiscard]] double backlog() const { return backlog_; }

  /// Runs the next step.
  Service serve(double capacity) {
    const double overdue_before = overdue();
    const double offered = backlog_ + arrivals_->during(step_++);
    const double served = std::min(offered, capacity);
    backlog_ = offered - served;
    // Work is late while any is overdue, and the overdue amount changes linearly over the step.
    const double most = std::max(overdue_before, overdue());
    const double least = std::min(overdue_before, overdue());
    const double late = most <= 0 ? 0 : least >= 0 ? served : served * most / (most - least);
    late_ += late;
    return {served, late};
  }

  /// After the last step.
  [[nodiscard]] double miss_fraction() const {
    return arrivals_->total() > 0 ? std::min((late_ + backlog_) / arrivals_->total(), 1.0) : 0;
  }

 private:
  [[nodiscard]] double overdue() const {
    return backlog_ - std::max(arrivals_->before(step_) - arrivals_->due(step_), 0.0);
  }

  const Arrivals* arrivals_;
  std::size_t step_ = 0;
  double backlog_ = 0;
  double late_ = 0;
};

}  // namespace checkmat::detail
