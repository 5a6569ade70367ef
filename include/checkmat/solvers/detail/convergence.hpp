#pragma once

// The mathematical decisions of PCG, apart from all hardware. Norms are in the solve's scaled units.

#include <cmath>
#include <cstdint>
#include <limits>

#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat::detail {

/// A measurement of the true residual t = b − A·x against the recurrence's r.
struct Residual {
  double norm = 0;        ///< ‖t‖
  double recurrence = 0;  ///< ‖r‖
  double drift = 0;       ///< ‖t − r‖, which rounding builds up
  double b_norm = 0;
};

/// Decides from each measurement whether the recurrence is still worth following, and how far. When rounding
/// has parted it from the true residual, it starts again from that, as iterative refinement does, for as long
/// as each start at least halves the true residual.
class Convergence {
 public:
  enum class Advice : std::uint8_t { converged, go_on, restart, stagnated };

  Convergence() = default;
  Convergence(double rtol, double atol, double roundoff) : rtol_{rtol}, atol_{atol}, roundoff_{roundoff} {}

  /// Whether the recurrence has yet to be started.
  [[nodiscard]] bool fresh() const { return !std::isfinite(last_start_); }

  /// The ‖r‖ at which the iterations should stop for a measurement.
  [[nodiscard]] double goal() const { return goal_; }

  /// The true residual at which it was last started.
  [[nodiscard]] double last_start() const { return last_start_; }

  /// Goes on where another solve of the same system left off.
  void resume(double goal, double last_start) {
    goal_ = goal;
    last_start_ = last_start;
  }

  /// Whether a rough measurement is reason for an accurate one.
  [[nodiscard]] bool decision_due(const Residual& rough) const {
    return !(rough.norm > tolerance(rough)) || drifted(rough);
  }

  /// Needs an accurate measurement.
  Advice advise(const Residual& residual) {
    const double target = tolerance(residual);
    if (residual.norm <= target) return Advice::converged;
    // Below this the recurrence says nothing about the true residual, and is only heading for underflow.
    const double floor = residual.norm * roundoff_ / 8;
    if (fresh() || drifted(residual)) {
      if (residual.norm > last_start_ / 2) return Advice::stagnated;
      goal_ = greatest(fresh() ? target : target / 2, floor);
      last_start_ = residual.norm;
      return Advice::restart;
    }
    if (residual.recurrence <= goal_) {
      goal_ = greatest(
          least(0.9 * residual.recurrence, greatest(target - residual.drift, residual.drift / 2)), floor);
    }
    return Advice::go_on;
  }

 private:
  [[nodiscard]] double tolerance(const Residual& residual) const {
    return greatest(rtol_ * residual.b_norm, atol_);
  }

  [[nodiscard]] bool drifted(const Residual& residual) const {
    const double target = tolerance(residual);
    return residual.recurrence <= residual.drift / 2 ||
           (residual.recurrence <= target && residual.drift >= target);
  }

  double rtol_ = 0;
  double atol_ = 0;
  double roundoff_ = 0;
  double goal_ = 0;
  double last_start_ = std::numeric_limits<double>::infinity();
};

}  // namespace checkmat::detail
