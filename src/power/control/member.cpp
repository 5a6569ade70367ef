#include "member.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "power/ranges.hpp"
#include "power/wear.hpp"

namespace checkmat::detail {
namespace {

constexpr double corrected_error_in_faults = 0.01;
constexpr double most_power_over_guess = 100;
constexpr double spike_over_top = 3;

std::optional<double> plausible(std::optional<double> reading, double least, double most) {
  return reading >= least && reading <= most ? reading : std::nullopt;
}

}  // namespace

/// A spike is believed only when it is read twice. It would park the device, which then could not disprove
/// it.
std::optional<double> Member::credible_power_w(std::optional<double> reading) {
  const double guess_w = model_.guess().states.back().power_w;
  reading = plausible(reading, least_magnitude, most_power_over_guess * guess_w);
  if (!reading) return {};
  const bool spike = *reading > spike_over_top * std::max(guess_w, model_.power_w(model_.states() - 1, 1));
  return std::exchange(spiked_, spike) || !spike ? reading : std::nullopt;
}

Sample Member::sample(const DeviceObservation& observation, double seconds, double utilisation) {
  Sample sample{.seconds = seconds,
                .state = observation.state.value_or(told_),
                .temperature_c = observation.temperature_c};
  if (seconds <= 0) return sample;
  sample.power_w = credible_power_w(observation.power_w);
  const auto busy = plausible(observation.busy, 0, 1.5);
  const auto done = plausible(observation.work_done, 0, most_magnitude);
  if (sample.state == parked_state) {
    // Work that began before it was parked would be taken for the power of a parked device.
    if (busy > 0 || done > 0) sample.state = 0;
    if (sample.state == parked_state) return sample;
  }
  const double full_work = seconds * model_.throughput(sample.state);
  if (busy) {
    sample.busy = std::min(*busy, 1.0);
  } else if (done) {
    sample.busy = std::min(*done / full_work, 1.0);
  } else {
    sample.busy = waking_s_ > 0 || parked() ? 0 : utilisation;
  }
  sample.work = done.value_or(sample.busy * full_work);
  if (busy && done) sample.throughput = progress_.work(sample.state, seconds, *busy, *done);
  return sample;
}

void Member::age(double seconds, const GovernorOptions& options) {
  waking_s_ = std::max(waking_s_ - seconds, 0.0);
  obedience_.age(seconds);
  progress_.age(seconds);
  unread_s_ += seconds;
  if (faults_ > 0) faults_ *= std::exp(-seconds / options.fault_memory_s);
}

void Member::learn(const DeviceObservation& observation, const Sample& sample, const GovernorOptions& options,
                   bool has_deadline) {
  model_.learn(sample);
  latest_ = sample;
  if (sample.power_w) unread_s_ = 0;
  stale_ = unread_s_ > options.stale_after_s;

  obedience_.learn(told_, observation.state.value_or(told_), sample.seconds, options);
  progress_.oversleep(!parked() && sample.state == parked_state, sample.seconds);
  progress_.judge(options, model_.guess().wake_s, has_deadline);

  faults_ += static_cast<double>(observation.faults) + static_cast<double>(observation.ecc_uncorrected) +
             corrected_error_in_faults * static_cast<double>(observation.ecc_corrected);
  quarantined_ =
      faults_ > (quarantined_ ? std::max(options.tolerated_faults / 2, 1e-3) : options.tolerated_faults);
}

double Member::switch_wear(int state, const WearModel& wear) const {
  if (state == state_) return 0;
  const bool powers_down = model_.guess().parked_w.has_value();
  return powers_down && (state == parked_state || state_ == parked_state) ? wear.park_wear_s
                                                                          : wear.switch_wear_s;
}

/// A probe is of the next state down, if there is one.
int Member::order_for(int state) const {
  if (!obedience_.probing() || state == parked_state) return state;
  return state > 0 ? state - 1 : std::min(1, model_.states() - 1);
}

double Member::limit_w() const {
  // An actuator is not asked again and again for what it has refused.
  const int state = stuck() && !obedience_.probing() ? obedience_.stuck_state() : std::max(told_, 0);
  return model_.guess().states[static_cast<std::size_t>(state)].limit_w;
}

Terms Member::parked_terms() const {
  // A device that stays awake when it is told to park can still be given no work, but a hung one keeps its
  // own.
  const bool hung = unresponsive() && latest_.busy > 0;
  const int state = hung ? latest_.state : stuck() ? 0 : parked_state;
  const double busy = hung ? latest_.busy : 0;
  Terms terms;
  terms[Terms::base_w] = std::min(model_.power_w(state, 0), model_.power_w(0, 0));
  terms[Terms::bound_base_w] = model_.power_w(state, busy) + model_.margin_w(state, busy, stale_);
  return terms;
}

std::size_t Member::offer(const GovernorOptions& options, const Precedent& last, Choices& choices,
                          std::vector<double>& steady_hazards) const {
  const ThermalFilter& thermal = model_.thermal();
  const double horizon_s = options.horizon_s;
  const double approach = -std::expm1(-horizon_s / thermal.model().time_constant_s);
  // A change costs the switch, another to undo it, and the temperature's swing as half a cycle. A
  // plan that has lasted is likely to be followed by one that lasts, so no waste is put up with for ever.
  const auto change_hazard = [&](int state, double power_w) {
    const double swing = approach * (thermal.steady_c(power_w) - thermal.temperature_c());
    return (2 * switch_wear(state, options.wear) + coffin_manson(options.wear, swing) / 2) /
           std::max(horizon_s, last.settled_s);
  };
  // Heat that a plan leaves behind wears the device later, so a plan is charged for where it leads.
  const ThermalHazard hazard{options.wear};
  const auto hazard_at = [&](double power_w) { return hazard(thermal.steady_c(power_w)); };

  const std::size_t first = choices.terms.size();
  std::size_t present = first;
  const auto append = [&](int state, const Terms& terms, double steady_hazard) {
    if (state == state_) present = choices.terms.size();
    choices.terms.push_back(terms);
    choices.states.push_back(state);
    steady_hazards.push_back(steady_hazard);
  };

  const double idle_w = model_.power_w(0, 0);
  Terms parked = parked_terms();
  const double parked_hazard = hazard_at(parked[Terms::base_w]);
  parked[Terms::base_hazard] = parked_hazard + change_hazard(parked_state, parked[Terms::base_w]);
  append(parked_state, parked, parked_hazard);

  const double ready_s = ready_in_s();
  const double working = 1 - ready_s / horizon_s;
  const double idle_hazard = hazard_at(idle_w);
  double top = 0;
  for (int state = 0; state < model_.states() && !quarantined_ && !unresponsive(); ++state) {
    if (stuck() && state != obedience_.stuck_state()) continue;
    const double throughput = model_.throughput(state);
    const double busy_w = std::max(model_.power_w(state, 1) - idle_w, 0.0);
    const double busy_hazard = hazard_at(idle_w + busy_w) * (1 + faults_);
    Terms terms;
    terms[Terms::capacity_now] = ready_s > 0 ? 0 : throughput;
    terms[Terms::capacity] = throughput;
    terms[Terms::waking_loss] = throughput * ready_s;
    terms[Terms::base_w] = idle_w;
    terms[Terms::busy_w] = busy_w * working;
    terms[Terms::bound_base_w] = idle_w + model_.margin_w(state, last.duty, stale_);
    terms[Terms::bound_busy_w] = busy_w;
    if (const int probed = order_for(state); probed != state)
      terms[Terms::bound_busy_w] = std::max(busy_w, model_.power_w(probed, 1) - idle_w);
    terms[Terms::base_hazard] = idle_hazard + change_hazard(state, idle_w + last.utilisation * busy_w);
    terms[Terms::busy_hazard] = (busy_hazard - idle_hazard) * working;
    append(state, terms, busy_hazard);
    top = std::max(top, throughput);
  }
  for (std::size_t c = first + 1; c < choices.terms.size(); ++c) choices.terms[c][Terms::reserve] = top;
  choices.first.push_back(choices.terms.size());
  return present;
}

int Member::command(int state) {
  waking_s_ = state == parked_state ? 0 : ready_in_s();
  state_ = state;
  return told_ = order_for(state);
}

}  // namespace checkmat::detail
