#include "controller.hpp"

#include <algorithm>
#include <cmath>

#include <checkmat/core/error.hpp>

#include "outlook.hpp"
#include "power/ranges.hpp"
#include "search.hpp"

namespace checkmat::detail {
namespace {

/// Over a shorter time no rate can be measured.
constexpr double least_step_s = 1e-6;

void require_sound(const DeviceObservation& observation, const DeviceModel& model) {
  const int state = observation.state.value_or(parked_state);
  const Size fewest = std::min({observation.faults, observation.ecc_corrected, observation.ecc_uncorrected});
  if (state >= parked_state && state < model.states() && fewest >= 0) return;
  const std::string of = " of device '" + observation.id + "'";
  require_range("state" + of, state, parked_state, model.states() - 1);
  throw InvalidArgument{"faults, ecc_corrected or ecc_uncorrected" + of, "is negative"};
}

}  // namespace

Controller::Controller(const GovernorOptions& options) : forecast_{options.horizon_s, options.deadline_s} {
  require_valid(options);
  problem_.options = options;
}

void Controller::add(const PowerDevice& device) {
  require_valid(device);
  if (device.wake_s > options().horizon_s / 2)
    throw InvalidArgument{"horizon_s", "must be at least twice the wake_s of device '" + device.id + "'"};
  if (members_.contains(device.id)) throw InvalidArgument{"id", "'" + device.id + "' is there already"};
  require_range("the number of devices", static_cast<double>(members_.size() + 1), 0, Governor::max_devices);
  members_.try_emplace(device.id, device, options().model_uncertainty);
}

Member& Controller::member(const std::string& id) {
  const auto found = members_.find(id);
  if (found == members_.end()) throw InvalidArgument{"id", "no device '" + id + "' has been added"};
  return found->second;
}

void Controller::remove(const std::string& id) {
  static_cast<void>(member(id));
  members_.erase(id);
}

void Controller::find_present(const Observations& observations) {
  present_.clear();
  for (const DeviceObservation& observation : observations.devices) {
    present_.push_back(&member(observation.id));
    require_sound(observation, present_.back()->model());
  }
  std::vector<Member*> sorted = present_;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
    throw InvalidArgument{"devices", "'" + (*twice)->model().guess().id + "' is listed twice"};
}

const ControlProblem& Controller::observe(const Observations& observations) {
  const double seconds = observations.elapsed_s.value_or(started_ ? options().period_s : 0);
  require_range("elapsed_s", seconds, 0, most_seconds);
  require_range("arrived", observations.arrived.value_or(0), 0, most_magnitude);
  require_range("backlog", observations.backlog.value_or(0), 0, most_magnitude);
  find_present(observations);

  started_ = true;
  last_.settled_s = std::min(last_.settled_s + seconds, 30 * options().horizon_s);
  const double measured_s = seconds < least_step_s ? 0 : seconds;
  forecast(observations, measured_s, identify(observations, measured_s));
  pose(observations.backlog);
  return problem_;
}

double Controller::identify(const Observations& observations, double seconds) {
  // Devices that do not say were as busy as the plan expected, or as the work that waited kept them.
  const double waited = capacity_ * seconds > 0 ? backlog_.value_or(0) / (capacity_ * seconds) : 0;
  const double utilisation = std::max(last_.utilisation, std::min(waited, last_.duty));
  double done = 0;

  // A change of workload moves every device a little. One device's noise hides that, but the sum shows it.
  std::vector<Sample> samples;
  samples.reserve(present_.size());
  double predicted_w = 0;
  double miss_w = 0;
  double variance = 0;
  for (std::size_t d = 0; d < present_.size(); ++d) {
    const Sample& sample =
        samples.emplace_back(present_[d]->sample(observations.devices[d], seconds, utilisation));
    done += sample.work;
    if (!sample.power_w) continue;
    const DeviceModel& model = present_[d]->model();
    predicted_w += model.power_w(sample.state, sample.busy);
    miss_w += *sample.power_w - model.power_w(sample.state, sample.busy);
    variance += model.reading_variance(sample.state, sample.busy);
  }
  const bool risen = miss_w > 3.5 * std::sqrt(variance);

  for (auto& [id, member] : members_) member.age(seconds, options());
  for (std::size_t d = 0; d < present_.size(); ++d) {
    if (risen) present_[d]->model().raise_power(std::min(miss_w / predicted_w, 0.25));
    present_[d]->learn(observations.devices[d], samples[d], options(), observations.backlog.has_value());
  }
  return done;
}

void Controller::forecast(const Observations& observations, double seconds, double done) {
  std::optional<double> arrived = observations.arrived;
  if (!arrived && observations.backlog && backlog_)
    arrived = std::clamp(*observations.backlog - *backlog_ + done, 0.0, most_magnitude);
  if (arrived) forecast_.add(seconds, *arrived);
  backlog_ = observations.backlog;
}

void Controller::pose(std::optional<double> backlog) {
  Choices& choices = problem_.choices;
  choices.terms.clear();
  choices.states.clear();
  choices.first.resize(1);
  problem_.present.clear();
  std::vector<double> steady_hazards;
  steady_hazards.reserve(choices.terms.capacity());
  double wake_s = 0;
  for (const Member* member : present_) {
    problem_.present.push_back(member->offer(options(), last_, choices, steady_hazards));
    wake_s += member->model().guess().wake_s / static_cast<double>(present_.size());
  }
  problem_.outlook = make_outlook(options(), choices, steady_hazards, forecast_, backlog, wake_s);
}

double Controller::bound_w(const Plan& plan, double duty) const {
  double sum = 0;
  for (std::size_t d = 0; d < plan.size(); ++d) {
    const Terms& terms = problem_.choices.terms[plan[d]];
    const int state = problem_.choices.states[plan[d]];
    sum += state == parked_state ? terms[Terms::bound_base_w]
                                 : terms[Terms::base_w] + duty * terms[Terms::bound_busy_w] +
                                       present_[d]->model().margin_w(state, duty, present_[d]->stale());
  }
  return sum;
}

/// The search held each margin at the last duty. A model is less sure away from there, so this solves afresh.
double Controller::paced_duty(const Plan& plan) const {
  const double cap_w = *problem_.options.cap_w;
  if (bound_w(plan, 1) <= cap_w) return 1;
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 14; ++halving) {
    const double middle = (low + high) / 2;
    (bound_w(plan, middle) <= cap_w ? low : high) = middle;
  }
  return low;
}

Decision Controller::decide(const std::optional<Plan>& optimised) {
  const Plan plan = optimised ? *optimised : safe_plan(problem_);
  const Terms sums = problem_.choices.sum(plan);
  const Score score = problem_.score(sums);
  const std::optional<double> cap_w = options().cap_w;
  last_.duty = options().pacing && cap_w ? paced_duty(plan) : 1;
  capacity_ = sums[Terms::capacity_now];
  last_.utilisation = std::min(score.utilisation, last_.duty);

  Decision decision{.devices = {},
                    .indices = score.indices,
                    .objective = score.value,
                    .load = forecast_.load(options().horizon_s),
                    .capacity = sums[Terms::capacity_now] * last_.duty,
                    .power_w = score.power_w,
                    .power_bound_w = bound_w(plan, last_.duty),
                    .relative_hazard = plan.empty() ? 0 : score.hazard / static_cast<double>(plan.size())};
  decision.devices.reserve(plan.size());
  for (std::size_t d = 0; d < plan.size(); ++d) {
    Member& member = *present_[d];
    const int state = problem_.choices.states[plan[d]];
    const double capacity = problem_.choices.terms[plan[d]][Terms::capacity_now];
    if (member.parked() != (state == parked_state)) last_.settled_s = 0;
    const int told = member.command(state);
    decision.devices.push_back({.id = member.model().guess().id,
                                .state = told,
                                .limit_w = member.limit_w(),
                                .share = capacity > 0 ? capacity / sums[Terms::capacity_now] : 0,
                                .duty = capacity > 0 ? last_.duty : 0,
                                .waking = state != parked_state && capacity <= 0,
                                .quarantined = member.quarantined(),
                                .stale = member.stale(),
                                .stuck = member.stuck(),
                                .unresponsive = member.unresponsive()});
    if (member.stale()) decision.basis = DecisionBasis::stale_sensor;
  }
  if (!optimised) decision.basis = DecisionBasis::fallback;
  if (cap_w && decision.power_bound_w > *cap_w * (1 + 1e-9)) decision.basis = DecisionBasis::cap_unreachable;
  return decision;
}

}  // namespace checkmat::detail
