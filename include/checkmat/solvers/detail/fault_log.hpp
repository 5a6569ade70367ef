#pragma once

#include <checkmat/backend/detail/settings.hpp>
#include <checkmat/core/report.hpp>

namespace checkmat::detail {

/// Counts the faults of one solve, and announces them.
class FaultLog {
 public:
  explicit FaultLog(const Settings& settings, const char* operation = "pcg")
      : settings_{&settings}, operation_{operation} {}

  void add(const Finding& finding, Size iteration) {
    ++faults_;
    settings_->announce(operation_, finding, iteration);
  }

  /// A fault that was repaired on the spot. One that returns at every step is told once more, as persistent.
  void add_repaired(Finding finding, Size iteration) {
    const bool again = finding.evidence == last_repaired_.evidence && finding.place == last_repaired_.place;
    if (again && last_repaired_.persistent) return;
    finding.persistent = finding.persistent || again;
    last_repaired_ = finding;
    add(finding, iteration);
  }

  /// Faults that a set-up has announced itself.
  void add_announced(Size faults) { faults_ += faults; }

  void add_cleared() { ++cleared_; }

  [[nodiscard]] Report report() const {
    return {.status = faults_ > 0 ? Status::corrected : Status::clean,
            .faults_detected = faults_,
            .suspicions_cleared = cleared_};
  }

 private:
  const Settings* settings_;
  const char* operation_;
  Size faults_ = 0;
  Size cleared_ = 0;
  Finding last_repaired_;
};

}  // namespace checkmat::detail
