#pragma once

#include <checkmat/power/governor_options.hpp>

#include "choices.hpp"
#include "device_model.hpp"
#include "obedience.hpp"
#include "progress.hpp"

namespace checkmat::detail {

/// What the plans so far say of the next.
struct Precedent {
  double duty = 1;
  double utilisation = 1;
  double settled_s = 0;  ///< since a device was last parked or woken
};

/// One device of the cluster: its model, its health, and what it was last told.
class Member {
 public:
  Member(const PowerDevice& device, double uncertainty)
      : model_{device, uncertainty}, state_{model_.states() - 1}, told_{state_}, obedience_{state_} {}

  [[nodiscard]] const DeviceModel& model() const { return model_; }
  [[nodiscard]] DeviceModel& model() { return model_; }
  [[nodiscard]] bool parked() const { return state_ == parked_state; }
  [[nodiscard]] bool stale() const { return stale_; }
  [[nodiscard]] bool stuck() const { return obedience_.stuck(); }
  [[nodiscard]] bool unresponsive() const { return progress_.resting(); }
  [[nodiscard]] bool quarantined() const { return quarantined_; }

  /// Until it can work, if it is told to now.
  [[nodiscard]] double ready_in_s() const {
    return state_ == parked_state ? model_.guess().wake_s : waking_s_;
  }

  /// Sifts one step's readings. `utilisation` is a guess, for a device that does not say how busy it was.
  [[nodiscard]] Sample sample(const DeviceObservation& observation, double seconds, double utilisation);

  /// Lets time pass, whether the device is present or not.
  void age(double seconds, const GovernorOptions& options);

  void learn(const DeviceObservation& observation, const Sample& sample, const GovernorOptions& options,
             bool has_deadline);

  /// Appends its choices, and for each the hazard at full load without the wear of changing to it. Gives the
  /// index of the present one.
  std::size_t offer(const GovernorOptions& options, const Precedent& last, Choices& choices,
                    std::vector<double>& steady_hazards) const;

  /// Takes the state that was planned, and gives the one to tell the device.
  int command(int state);

  /// For what it was last told.
  [[nodiscard]] double limit_w() const;

 private:
  [[nodiscard]] std::optional<double> credible_power_w(std::optional<double> reading);
  [[nodiscard]] int order_for(int state) const;
  [[nodiscard]] Terms parked_terms() const;
  [[nodiscard]] double switch_wear(int state, const WearModel& wear) const;

  DeviceModel model_;
  int state_;
  int told_;  ///< differs from state_ only in a probe
  Obedience obedience_;
  Progress progress_;
  Sample latest_;
  double waking_s_ = 0;
  double unread_s_ = 0;
  double faults_ = 0;
  bool spiked_ = false;
  bool stale_ = false;
  bool quarantined_ = false;
};

}  // namespace checkmat::detail
