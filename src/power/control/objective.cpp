#include "objective.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "power/smooth_max.hpp"

namespace checkmat::detail {
namespace {

/// Keeps the delay finite when nothing runs.
constexpr double least_capacity = 1e-60;

/// The share of the deadline that is kept in hand. The other indices can come close to 1, and speed with
/// them.
constexpr double deadline_margin = 0.1;

constexpr double late_discount = 0.75;

/// The longest delay, if the work done by time t is max(now·t, later·t − waking_loss) − loss.
double longest_delay(std::span<const Milestone> milestones, double now, double later, double waking_loss,
                     double loss) {
  const double per_work_now = 1 / std::max(now, least_capacity);
  const double per_work_later = 1 / std::max(later, least_capacity);
  double delay = 0;
  for (const auto& [time_s, work] : milestones) {
    const double done_s =
        std::min((work + loss) * per_work_now, (work + loss + waking_loss) * per_work_later);
    delay = std::max(delay, done_s - time_s);
  }
  return delay;
}

double planned_delay(const GovernorOptions& options, const Outlook& outlook, const Terms& sums, double duty) {
  const auto delay = [&](std::span<const Milestone> milestones) {
    return longest_delay(milestones, sums[Terms::capacity_now] * duty, sums[Terms::capacity] * duty,
                         std::max(sums[Terms::waking_loss], 0.0) * duty, 0);
  };
  const double soon_s = delay(outlook.milestones);
  if (!outlook.horizon) return soon_s;
  // Under a cap, a device that wakes takes its power from the others. That delays the work at hand, and only
  // the whole horizon shows the gain, so work that is late anyway must not stand in its way.
  const double late_s = std::max(soon_s - options.deadline_s, 0.0);
  return std::max(soon_s - late_discount * late_s, delay({&*outlook.horizon, 1}));
}

/// The delay that the plan leads to or, if that is more, the share of the slack that it loses in a surge.
double speed_index(const GovernorOptions& options, const Outlook& outlook, const Terms& sums, double duty) {
  const double planned_s = planned_delay(options, outlook, sums, duty);
  const Surge& surge = outlook.surge;
  const double slow_step = std::max(sums[Terms::reserve] - sums[Terms::capacity], 0.0) * options.period_s;
  const double slack_s =
      std::max(options.deadline_s - surge.least_delay_s, deadline_margin * options.deadline_s);
  return std::max(planned_s / ((1 - deadline_margin) * options.deadline_s),
                  (surge.delay_s(sums[Terms::reserve], slow_step) - surge.least_delay_s) / slack_s);
}

/// min(supply, demand), with its corner rounded off, since the demand is uncertain.
double expected_service(double supply, const Outlook& outlook) {
  const double gap = supply - outlook.demand;
  const double width = outlook.demand_spread;
  return 2 * supply * outlook.demand /
         std::max(supply + outlook.demand + std::sqrt(gap * gap + width * width), least_capacity);
}

/// How far a cost is beyond the least that the work needs, in tolerances. Work that is put off saves nothing,
/// since the least is taken for the work that is done, and to catch up on it costs extra.
double needless(double cost, const Tangent& least, double served, double demand, double tolerance) {
  const double put_off = (demand - served) / std::max(demand, least_capacity);
  const double beyond = std::max(cost - least.at(served), 0.0) / std::max(least.at(demand), least_capacity);
  return (beyond + put_off * put_off) / tolerance;
}

double saturated(double x) { return x / (1 + x); }

}  // namespace

double Surge::delay_s(double awake, double loss) const {
  const double now = std::min(awake, capacity);
  return longest_delay(milestones, now, capacity, reaction_s * (capacity - now), loss);
}

Score ControlProblem::score(const Terms& sums) const {
  Score score;
  if (options.cap_w) {
    const double room = *options.cap_w - sums[Terms::bound_base_w];
    const double busy_w = sums[Terms::bound_busy_w];
    if (options.pacing && busy_w > room) score.duty = room > 0 ? room / busy_w : 0;
    score.excess_w = std::max(options.pacing ? -room : busy_w - room, 0.0);
  }

  const double supply = std::max(sums[Terms::capacity] - sums[Terms::waking_loss] / options.horizon_s, 0.0);
  const double served = expected_service(supply * score.duty, outlook);
  score.utilisation = supply > 0 ? served / supply : 0;
  score.power_w = sums[Terms::base_w] + score.utilisation * sums[Terms::busy_w];
  score.hazard = sums[Terms::base_hazard] + score.utilisation * sums[Terms::busy_hazard];

  score.indices.speed = speed_index(options, outlook, sums, score.duty);
  score.indices.power = saturated(
      (options.cap_w ? score.power_w / *options.cap_w : 0) +
      needless(score.power_w, outlook.least_power, served, outlook.demand, options.energy_tolerance));
  score.indices.reliability = saturated(
      needless(score.hazard, outlook.least_hazard, served, outlook.demand, options.hazard_tolerance));
  const std::array g{score.indices.speed, score.indices.power, score.indices.reliability};
  score.value = smooth_max(std::span{g}.first(options.reliability ? 3 : 2), options.sharpness);
  return score;
}

}  // namespace checkmat::detail
