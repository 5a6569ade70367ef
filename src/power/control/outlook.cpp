#include "outlook.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace checkmat::detail {
namespace {

/// An endless backlog is one that takes this many deadlines and horizons: speed is then all that counts.
constexpr double endless = 100;

// Margins on the forecast, in standard deviations. A plan needs little, since the next step can correct it.
constexpr double planned_sigmas = 1;
constexpr double surge_sigmas = 2;
constexpr double demand_sigmas = 3;

std::vector<Milestone> milestones(const GovernorOptions& options, const Forecast& forecast, double backlog) {
  std::vector<Milestone> list;
  for (const double age : {0.75, 0.5, 0.25, 0.0}) {
    const double older = backlog - forecast.recent(age * options.deadline_s);
    if (older > 1e-6 * backlog) list.push_back({-age * options.deadline_s, older});
  }
  // Only to a quarter of the horizon: later steps can deal with what comes after that.
  for (std::size_t k = 0; k + 2 < Forecast::windows; ++k) {
    const double t = forecast.window_s(k);
    list.push_back({t, backlog + forecast.load(t) * t + planned_sigmas * forecast.spread() * std::sqrt(t)});
  }
  return list;
}

Surge make_surge(const GovernorOptions& options, const Forecast& forecast, double backlog, double capacity,
                 double wake_s) {
  Surge surge{.milestones = {}, .capacity = capacity, .reaction_s = wake_s + options.period_s};
  const double standby = std::max(options.standby_load, forecast.ignorance() * capacity);
  for (std::size_t k = 0; k < Forecast::windows; ++k) {
    const double t = forecast.window_s(k);
    const double extra = std::max(forecast.surprise(k), surge_sigmas * forecast.spread() * std::sqrt(t));
    const double work = backlog + std::max(forecast.load(t) * t + extra, standby * t);
    if (work > 0) surge.milestones.push_back({t, work});
  }
  surge.least_delay_s = surge.delay_s(capacity, 0);
  return surge;
}

/// Lowers each device's reserve to its part in the fastest plan that the cap allows, which runs many devices
/// slowly. Gives that plan's capacity, or nothing if the cap holds no device back.
std::optional<double> fit_reserves(Choices& choices, double cap_w) {
  std::vector<Offer> offers;
  offers.reserve(choices.terms.size());
  for (const Terms& terms : choices.terms)
    offers.push_back({terms[Terms::capacity], terms[Terms::bound_base_w] + terms[Terms::bound_busy_w]});
  const Ladder ladder = make_ladder(choices, offers);
  Plan plan = ladder.bottom;
  double room_w = cap_w;
  for (const std::size_t choice : plan) room_w -= offers[choice].cost;
  double capacity = 0;
  for (const Rung& rung : ladder.rungs) {
    const Offer& from = offers[plan[rung.device]];
    const Offer& to = offers[rung.choice];
    const double added_w = to.cost - from.cost;
    if (room_w > 0) capacity += (to.supply - from.supply) * (added_w > room_w ? room_w / added_w : 1);
    if (room_w > 0 || from.supply <= 0) plan[rung.device] = rung.choice;
    room_w -= added_w;
  }
  if (room_w >= 0) return {};
  for (std::size_t d = 0; d < plan.size(); ++d) {
    for (std::size_t c = choices.first[d] + 1; c < choices.first[d + 1]; ++c)
      choices.terms[c][Terms::reserve] = offers[plan[d]].supply;
  }
  return capacity;
}

}  // namespace

Outlook make_outlook(const GovernorOptions& options, Choices& choices, std::span<const double> steady_hazards,
                     const Forecast& forecast, std::optional<double> backlog, double wake_s) {
  double capacity = 0;
  for (std::size_t d = 0; d < choices.devices(); ++d)
    capacity += choices.terms[choices.first[d + 1] - 1][Terms::reserve];
  const double waiting = backlog.value_or(endless * (options.deadline_s + options.horizon_s) * capacity);

  Outlook outlook;
  outlook.milestones = milestones(options, forecast, waiting);
  outlook.demand = std::min(forecast.load(options.horizon_s) + waiting / options.horizon_s, capacity);
  outlook.demand_spread = demand_sigmas * forecast.spread() / std::sqrt(options.horizon_s);
  const std::optional<double> capped = options.cap_w ? fit_reserves(choices, *options.cap_w) : std::nullopt;
  outlook.surge = make_surge(options, forecast, waiting, capped.value_or(capacity), wake_s);
  if (capped)
    outlook.horizon = {options.horizon_s, waiting + forecast.load(options.horizon_s) * options.horizon_s};

  std::vector<Offer> offers(choices.terms.size());
  for (std::size_t c = 0; c < offers.size(); ++c) {
    const Terms& terms = choices.terms[c];
    offers[c] = {terms[Terms::capacity], terms[Terms::base_w] + terms[Terms::bound_busy_w]};
  }
  outlook.least_power = least_cost(choices, offers, outlook.demand);
  for (std::size_t c = 0; c < offers.size(); ++c) offers[c].cost = steady_hazards[c];
  outlook.least_hazard = least_cost(choices, offers, outlook.demand);
  return outlook;
}

}  // namespace checkmat::detail
