#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "cli/campaign/campaign.hpp"

namespace checkmat::cli {

/// What a campaign of Cholesky's adds to the counts: how often a repair comes, and what it costs.
class Recoveries {
 public:
  explicit Recoveries(double floor) : floor_{floor} {}

  /// A corrected trial at "phase/site", which took this many factorisations more than a fault-free one.
  void add_cost(const std::string& place, double factorisations) { costs_[place].push_back(factorisations); }

  /// A transient fault, and its harm with nothing to stop it: the backward error, or infinity.
  /// Returns whether that is above the floor.
  bool add_transient(const std::string& place, const FaultOptions& faults, Verdict verdict, double harm) {
    constexpr std::size_t max_listed = 20;
    if (verdict == Verdict::masked) largest_masked_ = std::max(largest_masked_, harm);
    if (harm <= floor_) return false;
    above_floor_.add(verdict);
    if (verdict != Verdict::corrected && uncorrected_.size() < max_listed) {
      uncorrected_.push_back(
          {{"kind", to_string(faults.kind)}, {"place", place}, {"seed", faults.seed}, {"harm", harm}});
    }
    return true;
  }

  [[nodiscard]] Json json() const {
    const auto corrected = above_floor_.json().at("corrected").get<double>();
    const auto trials = static_cast<double>(above_floor_.trials());
    Json summary{{"corrected_above_floor", trials > 0 ? Json(corrected / trials) : Json{}},
                 {"stated_floor", floor_},
                 {"measured_floor", trials > 0 ? Json(largest_masked_) : Json{}},
                 {"uncorrected_trials", uncorrected_},
                 {"recovery_cost_by_site", Json::object()}};
    for (const auto& [place, costs] : costs_) summary["recovery_cost_by_site"][place] = percentiles(costs);
    return summary;
  }

 private:
  double floor_;
  double largest_masked_ = 0;
  Counts above_floor_;
  std::map<std::string, std::vector<double>> costs_;
  Json uncorrected_ = Json::array();
};

}  // namespace checkmat::cli
