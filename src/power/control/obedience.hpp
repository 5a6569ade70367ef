#pragma once

#include <checkmat/power/device.hpp>
#include <checkmat/power/governor_options.hpp>

namespace checkmat::detail {

/// Whether a device takes the states that it is told. One that does not is planned for in the state that it
/// reports, and is now and then told another, to see whether it follows again.
class Obedience {
 public:
  explicit Obedience(int state) : reported_{state} {}

  [[nodiscard]] bool stuck() const { return stuck_for_s_ > 0; }
  [[nodiscard]] int stuck_state() const { return stuck_state_; }

  /// Whether this step tries another state.
  [[nodiscard]] bool probing() const;

  void age(double seconds);

  /// The device was in the state `reported` for these seconds, having been told `told`.
  void learn(int told, int reported, double seconds, const GovernorOptions& options);

 private:
  int reported_;
  int stuck_state_ = 0;
  int stuck_steps_ = 0;
  int ignored_steps_ = 0;
  double ignored_s_ = 0;
  double stuck_for_s_ = 0;
};

}  // namespace checkmat::detail
