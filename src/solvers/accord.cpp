#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>

#include <checkmat/solvers/detail/accord.hpp>

namespace checkmat::detail {

void Accord::note(const Finding& agreed, Size iteration) {
  if (!own_) return;
  Finding fault = own_;
  fault.action = agreed.action;
  fault.persistent = agreed.persistent;
  log_.add(fault, iteration);
}

std::vector<Accord::Remark> Accord::gather(std::string_view text, int most) {
  constexpr std::size_t chunk = sizeof(Share::maxima);
  const int own = peers_ != nullptr ? peers_->rank() : 0;
  std::vector<Remark> remarks;
  while (std::ssize(remarks) < most) {
    // The greatest bid is the lowest rank's, and gives its length.
    const std::uint64_t bid = std::uint64_t{~static_cast<std::uint32_t>(own)} << 32 | text.size();
    const std::uint64_t won = combine({.maxima = {text.empty() ? 0 : bid}}).maxima[0];
    if (won == 0) break;
    Remark& remark = remarks.emplace_back(static_cast<int>(~static_cast<std::uint32_t>(won >> 32)),
                                          std::string(static_cast<std::uint32_t>(won), '\0'));
    for (std::size_t at = 0; at < remark.text.size(); at += chunk) {
      const std::size_t length = std::min(chunk, remark.text.size() - at);
      Share share;
      if (remark.rank == own) std::memcpy(share.maxima.data(), text.data() + at, length);
      std::memcpy(remark.text.data() + at, combine(share).maxima.data(), length);
    }
    if (remark.rank == own) text = {};
  }
  return remarks;
}

void Accord::unify(Report& report) {
  const Report own = log_.report();
  const Share all = combine({.totals = {own.faults_detected, own.suspicions_cleared}});
  report.faults_detected = all.totals[0];
  report.suspicions_cleared = all.totals[1];
  if (report.status == Status::clean && report.faults_detected > 0) report.status = Status::corrected;
}

void Accord::unify(SolveReport& report) {
  constexpr int most_warning_ranks = 8;
  if (peers_ == nullptr) return;
  const bool faulty = log_.report().faults_detected > 0;
  Report counts{.status = report.status};
  unify(counts);
  report.status = counts.status;
  report.faults_detected = counts.faults_detected;
  report.suspicions_cleared = counts.suspicions_cleared;
  if (report.status == Status::failed) report.message += ", on rank " + std::to_string(last_faulty_);
  for (const Remark& remark : gather(faulty ? "!" : "", peers_->ranks()))
    report.faulty_ranks.push_back(remark.rank);

  std::string warnings;
  for (const std::string& warning : std::exchange(report.warnings, {}))
    warnings += (warnings.empty() ? "" : "; ") + warning;
  for (const Remark& remark : gather(warnings, most_warning_ranks))
    report.warnings.push_back("rank " + std::to_string(remark.rank) + ": " + remark.text);
}

SolveReport solve_together(Peers* peers, const std::function<SolveReport()>& solve) {
  try {
    return together(peers, solve);
  } catch (const LostRank& lost) {
    SolveReport report;
    report.status = Status::failed;
    report.faults_detected = 1;
    report.residual_norm = report.relative_residual = std::numeric_limits<double>::quiet_NaN();
    report.message = std::string{"a fault could not be repaired: "} + lost.what();
    report.faulty_ranks = {lost.rank()};
    return report;
  }
}

}  // namespace checkmat::detail
