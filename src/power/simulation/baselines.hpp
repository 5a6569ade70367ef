#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "plant.hpp"

namespace checkmat::detail {

/// The policies that the governor is compared with. A fixed number of devices stays awake, and a PI law on
/// the backlog moves them through a list of states, one device at a time. With one state, it is static.
/// Unlike the governor it knows the true curve.
class Baseline {
 public:
  struct Gains {
    double proportional = 0;
    double integral = 0;
    double target = 0;  ///< the backlog to hold, as a fraction of what the cluster can do in one deadline
  };

  /// What the devices do in one step.
  struct Level {
    std::size_t low = 0;  ///< a place in the list of states
    Size raised = 0;      ///< the devices that are in the state after it
    double capacity = 0;
    double full_w = 0;
    double idle_w = 0;
  };

  Baseline(const ClusterScenario& scenario, std::vector<int> states, Size awake, Gains gains);

  [[nodiscard]] Level control(double backlog, std::optional<double> cap_w);

  /// For the first devices that are present, so a spare is woken for one that is lost.
  [[nodiscard]] std::vector<Order> orders(const Level& level, const Observations& seen) const;

  /// The part of its devices that work at this time.
  [[nodiscard]] double part_left(Size time_s) const;

  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] const PowerState& state(std::size_t place) const;

  const ClusterScenario* scenario_;
  PowerDevice device_;
  std::vector<int> states_;
  Size awake_;
  Gains gains_;
  double integral_;
};

/// `pi`, `fixed` or `none`. The first two are tuned on the very load that they will meet: of all their
/// settings, the one of least energy with at most 1% late, or no more than with `none`.
[[nodiscard]] Baseline tuned_baseline(const ClusterScenario& scenario, const Arrivals& arrivals,
                                      PowerPolicy policy);

}  // namespace checkmat::detail
