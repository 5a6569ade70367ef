#pragma once

#include <optional>
#include <vector>

#include <checkmat/power/governor_options.hpp>

#include "choices.hpp"
#include "ladder.hpp"

namespace checkmat::detail {

/// The queue is served in order, so what arrives at `time_s` is finished when `work` has been done.
struct Milestone {
  double time_s = 0;  ///< from now; negative for what has already arrived
  double work = 0;
};

/// The worst that may come, and what the whole cluster could do about it.
struct Surge {
  std::vector<Milestone> milestones;
  double capacity = 0;    ///< the most that the devices and the cap allow
  double reaction_s = 0;  ///< until parked devices work
  double least_delay_s = 0;

  /// The longest delay if devices of this much capacity are awake, and `loss` is missed before they speed up.
  [[nodiscard]] double delay_s(double awake, double loss) const;
};

/// What the indices need beside a plan's sums.
struct Outlook {
  std::vector<Milestone> milestones;
  std::optional<Milestone> horizon;  ///< all the work until then, if the cap holds the cluster back
  Surge surge;
  double demand = 0;         ///< the backlog and the forecast work of the horizon, per second
  double demand_spread = 0;  ///< how far it may be off
  Tangent least_power;       ///< against the work done per second
  Tangent least_hazard;
};

struct Score {
  double excess_w = 0;  ///< by which the bound on the power passes the cap
  double value = 0;     ///< F
  GovernorIndices indices;
  double duty = 1;
  double utilisation = 0;
  double power_w = 0;
  double hazard = 0;

  /// The cap comes first. A gain within rounding is none, so that equal plans do not take turns.
  [[nodiscard]] bool beats(const Score& other) const {
    if (excess_w != other.excess_w) return excess_w < other.excess_w;
    return value < other.value * (1 - 1e-12);
  }
};

/// One step's optimisation problem.
struct ControlProblem {
  GovernorOptions options;
  Choices choices;
  Outlook outlook;
  Plan present;  ///< what the devices do now, as far as that is still allowed

  /// Predicts the horizon for a plan with these sums.
  [[nodiscard]] Score score(const Terms& sums) const;
};

}  // namespace checkmat::detail
