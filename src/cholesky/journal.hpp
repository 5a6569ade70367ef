#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/settings.hpp>
#include <checkmat/core/report.hpp>

namespace checkmat::detail {

/// The faults of one factorisation or solve. They are announced at its end, when the solver is whole again,
/// so a handler may throw.
class Journal {
 public:
  /// A fault that is found in the same place as the one before is that one, come back.
  void note(Event event) {
    if (size() > earlier_ && events_.back().site == event.site && events_.back().row == event.row) {
      events_.back().persistent = true;
      events_.back().action = event.action;
    } else {
      events_.push_back(std::move(event));
    }
  }

  /// What follows is other work, whose faults are new ones.
  void begin_task() { earlier_ = size(); }

  /// The latest fault could not be repaired.
  void give_up() {
    failed_ = true;
    events_.back().action = Action::gave_up;
  }

  void clear_suspicions(Size count) { suspicions_ += count; }
  [[nodiscard]] Size size() const { return std::ssize(events_); }
  [[nodiscard]] bool failed() const { return failed_; }

  /// Gives a report its verdict, which is `unchecked` if no fault was found and the work was not `checked`.
  template <class R>
    requires std::same_as<R, FactorReport> || std::same_as<R, SolveReport>
  void sum_up(R& report, bool checked) const {
    report.faults_detected = size();
    report.suspicions_cleared = suspicions_;
    report.status = events_.empty() ? Status::clean : Status::corrected;
    if (!checked) report.status = Status::unchecked;
    if (!failed_) return;
    report.status = Status::failed;
    report.message = "a fault could not be repaired: " + events_.back().message;
  }

  void announce(const Settings& settings, const char* operation) {
    if (!settings.on_event) return;
    for (Event& event : events_) {
      event.operation = operation;
      event.uuid = settings.uuid;
      settings.on_event(event);
    }
  }

 private:
  std::vector<Event> events_;
  Size earlier_ = 0;
  Size suspicions_ = 0;
  bool failed_ = false;
};

/// An event with the fields that all have.
[[nodiscard]] inline Event event_of(Site site, Action action, std::string message) {
  Event event;
  event.site = site;
  event.action = action;
  event.message = std::move(message);
  return event;
}

}  // namespace checkmat::detail
