#include "obedience.hpp"

#include <algorithm>

namespace checkmat::detail {
namespace {

/// An actuator may lag by a step, however long that is.
constexpr int least_ignored_steps = 2;
constexpr int steps_between_probes = 6;

}  // namespace

bool Obedience::probing() const { return stuck() && stuck_steps_ >= steps_between_probes; }

void Obedience::age(double seconds) { stuck_for_s_ = std::max(stuck_for_s_ - seconds, 0.0); }

void Obedience::learn(int told, int reported, double seconds, const GovernorOptions& options) {
  const bool moved = reported != reported_;
  // A device may be able to park and yet not to change its state, so parking counts only if it had failed
  // too.
  if (moved && (reported == parked_state ? ignored_steps_ >= least_ignored_steps : reported != stuck_state_))
    stuck_for_s_ = 0;
  reported_ = reported;

  const bool ignored = reported != told && !moved && reported != parked_state;
  ignored_steps_ = ignored ? std::min(ignored_steps_ + 1, least_ignored_steps) : 0;
  ignored_s_ = ignored ? ignored_s_ + seconds : 0;
  stuck_steps_ = stuck() ? (stuck_steps_ + 1) % (steps_between_probes + least_ignored_steps) : 0;
  if (ignored_steps_ >= least_ignored_steps && (stuck() || ignored_s_ > options.stale_after_s)) {
    stuck_for_s_ = options.fault_memory_s;
    stuck_state_ = reported;
  }
}

}  // namespace checkmat::detail
