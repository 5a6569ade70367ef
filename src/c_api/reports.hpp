#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/ops/pending_report.hpp>

#include "structs.hpp"

namespace checkmat::c_api {

/// The members that all reports start with.
template <Growing S>
[[nodiscard]] S verdict_as(const auto& report) {
  S verdict{};
  verdict.usable = report.ok() ? 1 : 0;
  verdict.status = code_of(report.status);
  verdict.faults_detected = report.faults_detected;
  verdict.suspicions_cleared = report.suspicions_cleared;
  return verdict;
}

/// The body of a function that fills a report with `work()`. C cannot make a caller read the report, so a
/// result that is not usable is an error too.
template <Growing S>
[[nodiscard]] checkmat_error give_verdict(S* report, std::invocable auto&& work) {
  const checkmat_error error = answer("report", report, work);
  if (error != CHECKMAT_SUCCESS || report->usable != 0) return error;
  const bool failed = report->status == CHECKMAT_STATUS_FAILED;
  const char* why = "a fault could not be repaired; the context's events give its cause";
  if constexpr (requires { report->message; }) why = report->message;
  return remember(failed ? CHECKMAT_ERROR_FAULT : CHECKMAT_ERROR_NOT_CONVERGED, why);
}

/// The same, for a product.
[[nodiscard]] checkmat_error report_on(checkmat_report* report, std::invocable auto&& work) {
  return give_verdict(report, [&] { return verdict_as<checkmat_report>(work()); });
}

/// A plan's first PendingReport also reports on all later products, so it is the only one that is kept.
inline void keep_first(std::optional<PendingReport>& kept, PendingReport pending) {
  if (!kept) kept = std::move(pending);
}

inline Report wait_for(const char* argument, std::optional<PendingReport>& kept) {
  if (!kept) throw InvalidArgument{argument, "has had no asynchronous product to wait for"};
  return kept->get();
}

[[nodiscard]] inline std::string as_lines(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text.append(item).push_back('\n');
  return text;
}

/// Keeps what the pointers of a solver's latest report point to.
class LatestSolve {
 public:
  [[nodiscard]] checkmat_solve_report keep(SolveReport report) {
    report_ = std::move(report);
    warnings_ = as_lines(report_.warnings);
    auto out = verdict_as<checkmat_solve_report>(report_);
    out.outcome = code_of(report_.outcome);
    out.iterations = report_.iterations;
    out.repeated_iterations = report_.repeated_iterations;
    out.resumed_from = report_.resumed_from;
    out.residual_norm = report_.residual_norm;
    out.relative_residual = report_.relative_residual;
    out.backward_error = report_.backward_error;
    out.message = report_.message.c_str();
    out.warnings = warnings_.c_str();
    out.history = report_.history.data();
    out.history_length = std::ssize(report_.history);
    return out;
  }

 private:
  SolveReport report_;
  std::string warnings_;
};

}  // namespace checkmat::c_api
