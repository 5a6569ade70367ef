#pragma once

#include <memory>
#include <utility>

#include <checkmat/core/report.hpp>
#include <checkmat/ops/detail/product.hpp>

namespace checkmat {
namespace detail {

/// A plan whose asynchronous work leaves its verdicts in a log.
class VerdictSource {
 public:
  VerdictSource() = default;
  VerdictSource(const VerdictSource&) = delete;
  VerdictSource(VerdictSource&&) = delete;
  VerdictSource& operator=(const VerdictSource&) = delete;
  VerdictSource& operator=(VerdictSource&&) = delete;
  virtual ~VerdictSource() = default;

  /// Waits for the work, announces its new faults, and returns the counts since the plan was made.
  virtual VerdictLog::Counts collect() = 0;
};

}  // namespace detail

/// The report of an operation that has been enqueued. It keeps the plan alive.
class [[nodiscard]] PendingReport {
 public:
  PendingReport(std::shared_ptr<detail::VerdictSource> source, const detail::VerdictLog::Counts& seen)
      : source_{std::move(source)}, seen_{seen} {}

  /// Waits for the context's stream, and calls the event handler.
  ///
  /// A plan's asynchronous operations share one log, so the report gives the worst status of this operation,
  /// of those before it that nobody had read, and of those after it: reading the last report of a chain is
  /// enough. A further call reports on what has run since, such as the next replay of a graph, or else
  /// repeats itself. If nothing has run yet, as after a capture, the status is `unchecked`.
  Report get() {
    const detail::VerdictLog::Counts now = source_->collect();
    if (now.products == seen_.products) return report_;
    report_ = {.status = Status::clean,
               .faults_detected = now.findings - seen_.findings,
               .suspicions_cleared = now.cleared - seen_.cleared};
    if (now.corrected != seen_.corrected) report_.status = Status::corrected;
    if (now.unchecked != seen_.unchecked) report_.status = Status::unchecked;
    if (now.failed != seen_.failed) report_.status = Status::failed;
    seen_ = now;
    return report_;
  }

 private:
  std::shared_ptr<detail::VerdictSource> source_;
  detail::VerdictLog::Counts seen_;
  Report report_;
};

}  // namespace checkmat
