// With devices that wake at no cost, the least power for a rate of work is convex in the rate. For any convex
// cost, the best schedule between the work that has arrived and the work that is due is the taut string.

#include <algorithm>
#include <cstddef>
#include <deque>
#include <vector>

#include "scenario.hpp"
#include "work_queue.hpp"

namespace checkmat {
namespace detail {
namespace {

struct Knot {
  double time = 0;
  double work = 0;
};

double slope_between(const Knot& a, const Knot& b) { return (b.work - a.work) / (b.time - a.time); }

/// The shortest path through a corridor, by the funnel algorithm.
class TautString {
 public:
  void pass(double time, double least, double most) {
    extend(floor_, ceiling_, {time, least}, -1);
    extend(ceiling_, floor_, {time, most}, 1);
  }

  /// Up to the top of the last gate.
  [[nodiscard]] std::vector<Knot> knots() const {
    std::vector<Knot> all = fixed_;
    all.insert(all.end(), ceiling_.begin(), ceiling_.end());
    return all;
  }

 private:
  /// Each wall is the string from the last fixed knot to that end of the latest gate. `side` is 1 above.
  void extend(std::deque<Knot>& wall, std::deque<Knot>& other, const Knot& knot, double side) {
    while (!wall.empty()) {
      const Knot& before = wall.size() > 1 ? wall[wall.size() - 2] : fixed_.back();
      if (side * slope_between(before, wall.back()) < side * slope_between(before, knot)) break;
      wall.pop_back();
    }
    while (wall.empty() && !other.empty() && other.front().time < knot.time &&
           side * slope_between(fixed_.back(), knot) < side * slope_between(fixed_.back(), other.front())) {
      fixed_.push_back(other.front());
      other.pop_front();
    }
    wall.push_back(knot);
  }

  std::vector<Knot> fixed_{Knot{}};
  std::deque<Knot> floor_;
  std::deque<Knot> ceiling_;
};

/// One device's least power for this throughput, between the corners of its hull.
double hull_power_w(const PowerDevice& device, const std::vector<int>& corners, double throughput) {
  PowerState from{*device.parked_w, 0};
  for (const int corner : corners) {
    const PowerState& to = device.states[static_cast<std::size_t>(corner)];
    if (throughput <= to.throughput) {
      return from.power_w +
             (to.power_w - from.power_w) * (throughput - from.throughput) / (to.throughput - from.throughput);
    }
    from = to;
  }
  return from.power_w;
}

}  // namespace
}  // namespace detail

double foresight_energy_j(const ClusterScenario& scenario) {
  detail::require_valid(scenario);
  const detail::Arrivals arrivals{scenario};
  const PowerDevice device = detail::true_device(scenario);
  const std::vector<int> corners = detail::efficient_states(device, device.parked_w);
  const auto devices = static_cast<double>(scenario.devices);
  const double most = devices * device.states[static_cast<std::size_t>(corners.back())].throughput;

  // No schedule is ever ahead of running flat out.
  detail::TautString string;
  double flat_out = 0;
  for (std::size_t step = 1; step <= arrivals.steps(); ++step) {
    flat_out = std::min(flat_out + most, arrivals.before(step));
    string.pass(static_cast<double>(step), std::min(arrivals.due(step), flat_out), flat_out);
  }
  const std::vector<detail::Knot> knots = string.knots();
  double energy_j = 0;
  for (std::size_t k = 1; k < knots.size(); ++k) {
    const double rate = detail::slope_between(knots[k - 1], knots[k]);
    energy_j +=
        (knots[k].time - knots[k - 1].time) * devices * detail::hull_power_w(device, corners, rate / devices);
  }
  return energy_j;
}

}  // namespace checkmat
