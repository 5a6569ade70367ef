#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include <checkmat/power/governor.hpp>

#include "forecast.hpp"
#include "member.hpp"
#include "objective.hpp"

namespace checkmat::detail {

/// The state behind a Governor. A step is observe(), a search of the problem that it gives, and decide().
class Controller {
 public:
  explicit Controller(const GovernorOptions& options);

  [[nodiscard]] GovernorOptions& options() { return problem_.options; }

  void add(const PowerDevice& device);
  void remove(const std::string& id);
  [[nodiscard]] Member& member(const std::string& id);

  /// Updates the models and the forecast. The problem is valid until the next call.
  const ControlProblem& observe(const Observations& observations);

  /// Commits to the optimiser's plan, or to the safe one if it found none.
  [[nodiscard]] Decision decide(const std::optional<Plan>& optimised);

 private:
  void find_present(const Observations& observations);
  /// Gives the work that was done.
  double identify(const Observations& observations, double seconds);
  void forecast(const Observations& observations, double seconds, double done);
  void pose(std::optional<double> backlog);
  [[nodiscard]] double bound_w(const Plan& plan, double duty) const;
  [[nodiscard]] double paced_duty(const Plan& plan) const;

  ControlProblem problem_;
  Forecast forecast_;
  std::unordered_map<std::string, Member> members_;
  std::vector<Member*> present_;  ///< in the order of the observations
  std::optional<double> backlog_;
  double capacity_ = 0;  ///< of the last plan, at full duty
  bool started_ = false;
  Precedent last_;
};

}  // namespace checkmat::detail
