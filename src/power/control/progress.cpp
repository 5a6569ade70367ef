#include "progress.hpp"

#include <algorithm>
#include <utility>

#include "power/ranges.hpp"

namespace checkmat::detail {
namespace {

/// Less is too little to measure by, and no piece of work is under way.
constexpr double least_busy = 0.02;

}  // namespace

void Progress::age(double seconds) { rest_left_s_ = std::max(rest_left_s_ - seconds, 0.0); }

std::optional<double> Progress::work(int state, double seconds, double busy, double done) {
  mixed_ = busy_s_ > 0 && (mixed_ || state != state_);
  state_ = state;
  const bool worked = busy >= least_busy;
  busy_s_ = worked ? busy_s_ + seconds * busy : 0;
  overdue_s_ = worked ? overdue_s_ + seconds * busy : 0;
  if (done < least_magnitude) return {};
  overdue_s_ = rest_s_ = rest_left_s_ = 0;
  const double took_s = std::exchange(busy_s_, 0);
  return worked && !mixed_ ? std::optional{done / took_s} : std::nullopt;
}

void Progress::oversleep(bool asleep, double seconds) { asleep_s_ = asleep ? asleep_s_ + seconds : 0; }

void Progress::judge(const GovernorOptions& options, double wake_s, bool has_deadline) {
  const double grace_s = std::max(options.stale_after_s, 2 * options.period_s);
  const bool hung = has_deadline && overdue_s_ > options.deadline_s + grace_s;
  if (resting() || (!hung && asleep_s_ <= wake_s + grace_s)) return;
  const double first_s = 4 * (options.deadline_s + wake_s + grace_s);
  rest_s_ = rest_left_s_ = std::max(std::min(2 * rest_s_, options.fault_memory_s), first_s);
  overdue_s_ = asleep_s_ = 0;
  mixed_ = true;  // the time that it lost says nothing of its speed
}

}  // namespace checkmat::detail
