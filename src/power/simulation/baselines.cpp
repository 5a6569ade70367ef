#include "baselines.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <sstream>
#include <utility>

#include "scenario.hpp"

namespace checkmat::detail {

Baseline::Baseline(const ClusterScenario& scenario, std::vector<int> states, Size awake, Gains gains)
    : scenario_{&scenario},
      device_{true_device(scenario)},
      states_{std::move(states)},
      awake_{awake},
      gains_{gains},
      integral_{state(states_.size() - 1).throughput * static_cast<double>(awake) * 0.75} {}

const PowerState& Baseline::state(std::size_t place) const {
  return device_.states[static_cast<std::size_t>(states_[std::min(place, states_.size() - 1)])];
}

Baseline::Level Baseline::control(double backlog, std::optional<double> cap_w) {
  const auto awake = static_cast<double>(awake_);
  const double parked_w = static_cast<double>(scenario_->devices - awake_) * *device_.parked_w;
  const double error = backlog / scenario_->governor.deadline_s - gains_.target;
  integral_ = std::clamp(integral_ + gains_.integral * error, awake * state(0).throughput,
                         awake * state(states_.size()).throughput);
  const double wanted = (integral_ + gains_.proportional * error) / awake;
  const double allowed_w = (cap_w.value_or(std::numeric_limits<double>::max()) - parked_w) / awake;

  std::size_t low = 0;
  while (low + 2 < states_.size() && state(low + 1).throughput < wanted &&
         state(low + 1).power_w <= allowed_w)
    ++low;
  const PowerState& from = state(low);
  const PowerState& to = state(low + 1);
  double raised = 0;
  if (states_.size() > 1) {
    raised = std::round(awake * (wanted - from.throughput) / (to.throughput - from.throughput));
    if (to.power_w > std::max(allowed_w, from.power_w))
      raised = std::min(raised, std::floor(awake * (allowed_w - from.power_w) / (to.power_w - from.power_w)));
    raised = std::clamp(raised, 0.0, awake);
  }
  return {.low = low,
          .raised = static_cast<Size>(raised),
          .capacity = (awake - raised) * from.throughput + raised * to.throughput,
          .full_w = parked_w + (awake - raised) * from.power_w + raised * to.power_w,
          .idle_w = parked_w + awake * device_.idle_w};
}

std::vector<Order> Baseline::orders(const Level& level, const Observations& seen) const {
  std::vector<Order> orders(static_cast<std::size_t>(scenario_->devices));
  for (Size d = 0; d < std::min<Size>(awake_, std::ssize(seen.devices)); ++d) {
    const std::size_t place = level.low + (d < level.raised ? 1 : 0);
    orders[std::stoul(seen.devices[static_cast<std::size_t>(d)].id)] = {states_[place],
                                                                        state(place).throughput};
  }
  return orders;
}

double Baseline::part_left(Size time_s) const {
  const std::optional<Size> lost_s = scenario_->lose_device_at_s;
  if (!lost_s || time_s < *lost_s) return 1;
  const double back_s = static_cast<double>(*lost_s + 1 + scenario_->delay_steps) + device_.wake_s;
  const bool replaced = awake_ < scenario_->devices && static_cast<double>(time_s) >= back_s;
  return replaced ? 1 : 1 - 1 / static_cast<double>(awake_);
}

std::string Baseline::describe() const {
  std::ostringstream text;
  text << awake_ << " devices";
  if (states_.size() == 1) {
    text << " in state " << states_[0] << " (" << state(0).power_w << " W)";
  } else {
    text << ", gains " << gains_.proportional << " and " << gains_.integral << ", target " << gains_.target;
  }
  return text.str();
}

namespace {

struct Rehearsed {
  double energy_j = 0;
  double late = 0;
  double over_cap_j = 0;  ///< if the devices were always busy
};

/// Runs the cluster as one queue, which is all that energy and lateness need.
Rehearsed rehearse(const ClusterScenario& scenario, const Arrivals& arrivals, Baseline baseline) {
  WorkQueue queue{arrivals};
  std::deque<Baseline::Level> pending;
  Rehearsed outcome;
  for (std::size_t step = 0; step < arrivals.steps(); ++step) {
    const std::optional<double> cap_w = cap_at(scenario, static_cast<Size>(step));
    pending.push_back(baseline.control(queue.backlog(), cap_w));
    if (std::cmp_greater(pending.size(), scenario.delay_steps + 1)) pending.pop_front();
    const Baseline::Level& level = pending.front();
    const double busy =
        queue.serve(level.capacity * baseline.part_left(static_cast<Size>(step))).served / level.capacity;
    outcome.energy_j += level.idle_w + busy * (level.full_w - level.idle_w);
    if (cap_w) outcome.over_cap_j += std::max(pending.back().full_w - *cap_w * (1 + 1e-12), 0.0);
  }
  outcome.late = queue.miss_fraction();
  return outcome;
}

/// Keeps the best of the settings that it is shown: by the cap first, then lateness, and then energy.
class Tuner {
 public:
  Tuner(const ClusterScenario& scenario, const Arrivals& arrivals, const Baseline& none)
      : scenario_{&scenario},
        arrivals_{&arrivals},
        allowed_late_{std::max(0.01, rehearse(scenario, arrivals, none).late)},
        best_{none} {}

  /// Whether more devices would be of no use: it is on time, or over the cap.
  bool enough(const Baseline& baseline) {
    const Rehearsed outcome = rehearse(*scenario_, *arrivals_, baseline);
    const std::tuple rank{outcome.over_cap_j, std::max(outcome.late, allowed_late_), outcome.energy_j};
    if (!rank_ || rank < *rank_) {
      rank_ = rank;
      best_ = baseline;
    }
    return outcome.late <= allowed_late_ || outcome.over_cap_j > 0;
  }

  /// Finds by halving the fewest devices that are enough.
  void size(const std::vector<int>& states, const Baseline::Gains& gains) {
    for (Size too_few = 0, plenty = scenario_->devices + 1; plenty - too_few > 1;) {
      const Size awake = (too_few + plenty) / 2;
      (enough({*scenario_, states, awake, gains}) ? plenty : too_few) = awake;
    }
  }

  [[nodiscard]] const Baseline& best() const { return best_; }

 private:
  const ClusterScenario* scenario_;
  const Arrivals* arrivals_;
  double allowed_late_;
  Baseline best_;
  std::optional<std::tuple<double, double, double>> rank_;
};

}  // namespace

Baseline tuned_baseline(const ClusterScenario& scenario, const Arrivals& arrivals, PowerPolicy policy) {
  const auto states = static_cast<int>(scenario.curve.size());
  Baseline none{scenario, {states - 1}, scenario.devices, {}};
  if (policy == PowerPolicy::none) return none;
  Tuner tuner{scenario, arrivals, none};
  if (policy == PowerPolicy::fixed) {
    for (int state = 0; state < states; ++state) tuner.size({state}, {});
    return tuner.best();
  }
  const std::vector<int> efficient = efficient_states(true_device(scenario), {});
  for (const double proportional : {0.2, 0.4, 0.8, 1.6, 3.2}) {
    for (const double integral : {0.002, 0.01, 0.05}) {
      for (const double target : {0.05, 0.1, 0.2, 0.3})
        tuner.size(efficient, {proportional, integral, target});
    }
  }
  return tuner.best();
}

}  // namespace checkmat::detail
