#pragma once

#include <optional>

#include <checkmat/power/governor_options.hpp>

namespace checkmat::detail {

/// Follows a device's work across steps, since one piece may take many. A device that should finish work and
/// does not is rested, each time for twice as long.
class Progress {
 public:
  [[nodiscard]] bool resting() const { return rest_left_s_ > 0; }

  void age(double seconds);

  /// Gives the throughput, if work has been finished, and all of it was done in one state.
  std::optional<double> work(int state, double seconds, double busy, double done);

  /// Counts time in which the device was told to work, and stayed parked.
  void oversleep(bool asleep, double seconds);

  /// Rests the device if it is overdue. Work is due only if it has a deadline.
  void judge(const GovernorOptions& options, double wake_s, bool has_deadline);

 private:
  int state_ = 0;
  bool mixed_ = false;  ///< the state has changed under unfinished work
  double busy_s_ = 0;   ///< since work was last finished
  double overdue_s_ = 0;
  double asleep_s_ = 0;
  double rest_s_ = 0;
  double rest_left_s_ = 0;
};

}  // namespace checkmat::detail
