#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include <checkmat/backend/concepts.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/ops/detail/verdict_counts.hpp>

namespace checkmat {
namespace detail {

/// A plan whose asynchronous work leaves its verdicts in a log.
template <class Plan>
concept VerdictSource = requires(Plan plan) {
  { plan.collect() } -> std::same_as<VerdictCounts>;
};

}  // namespace detail

/// The report of an operation that has been enqueued. It keeps the plan alive.
class [[nodiscard]] PendingReport {
 public:
  /// Waits for the context's stream, and calls the event handler.
  ///
  /// A plan's asynchronous operations share one log, so the report gives the worst status of this operation,
  /// of those before it that nobody had read, and of those after it: reading the last report of a chain is
  /// enough. A further call reports on what has run since, such as the next replay of a graph, or else
  /// repeats itself. If nothing has run yet, as after a capture, the status is `unchecked`.
  Report get() {
    const detail::VerdictCounts now = collect_(plan_.get());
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
  friend struct detail::Access;

  template <detail::VerdictSource Plan>
  PendingReport(std::shared_ptr<Plan> plan, const detail::VerdictCounts& seen)
      : plan_{std::move(plan)},
        collect_{[](void* source) { return static_cast<Plan*>(source)->collect(); }},
        seen_{seen} {}

  std::shared_ptr<void> plan_;
  detail::VerdictCounts (*collect_)(void* plan);
  detail::VerdictCounts seen_;
  Report report_;
};

}  // namespace checkmat
