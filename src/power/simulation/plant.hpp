#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include <checkmat/power/governor.hpp>
#include <checkmat/power/simulation.hpp>

#include "rainflow.hpp"
#include "work_queue.hpp"

namespace checkmat::detail {

/// What a policy tells one device.
struct Order {
  int state = parked_state;
  double share = 1;
  double duty = 1;
};

/// The simulated cluster. It shares no model with the governor: it has the measured curve, a queue that knows
/// each piece of work's age, and the whole history of each temperature. Device d has the id "d".
class Plant {
 public:
  Plant(const ClusterScenario& scenario, const Arrivals& arrivals);

  /// What the sensors say of the last step.
  [[nodiscard]] const Observations& observations() const { return observations_; }

  /// Runs one second, with an order for each device.
  SimulatedStep step(const std::vector<Order>& orders);

  [[nodiscard]] SimulationReport result() const;

 private:
  struct Unit {
    int state;
    double temperature_c;
    Rainflow cycles;
    double waking_s = 0;
    bool lost = false;
    double capacity = 0;  ///< in this step
    double work = 0;
  };

  void lose_one();
  void obey(Unit& unit, const Order& order);
  void deal(double served, const std::vector<Order>& orders);
  double run(std::size_t d);
  [[nodiscard]] double reading(double value);

  const ClusterScenario* scenario_;
  const Arrivals* arrivals_;
  PowerDevice device_;
  WorkQueue queue_;
  std::vector<Unit> units_;
  Observations observations_;
  std::mt19937_64 random_;
  std::normal_distribution<double> normal_;
  Size time_s_ = 0;
  double device_seconds_ = 0;
  SimulationReport totals_;  ///< with wear in place of each hazard
};

}  // namespace checkmat::detail
