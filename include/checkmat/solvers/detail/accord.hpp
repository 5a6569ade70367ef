#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <checkmat/core/report.hpp>
#include <checkmat/solvers/detail/fault_log.hpp>
#include <checkmat/solvers/detail/peers.hpp>

namespace checkmat::detail {

/// Brings the ranks of one operation to the same decisions. Each counts and announces only its own faults.
/// Without peers, every member gives back what it is given.
class Accord {
 public:
  struct Remark {
    int rank = 0;
    std::string text;
  };

  Accord(const Settings& settings, Peers* peers, const char* operation)
      : peers_{peers}, log_{settings, operation} {}

  [[nodiscard]] Peers* peers() const { return peers_; }
  [[nodiscard]] FaultLog& log() { return log_; }

  /// What this rank put into the latest reduction.
  [[nodiscard]] const Finding& own_fault() const { return own_; }

  /// One reduction, as are the next three.
  Share combine(const Share& share) {
    own_ = share.fault;
    const Share all = peers_ != nullptr ? peers_->reduce(share) : share;
    if (all.fault) last_faulty_ = all.rank;
    return all;
  }

  /// A fault, if any rank has one.
  Finding agree(const Finding& own) { return combine({.fault = own}).fault; }

  [[nodiscard]] bool all(bool holds) { return combine({.totals = {holds ? 0 : 1}}).totals[0] == 0; }

  [[nodiscard]] bool same(std::uint64_t word) {
    const Share found = combine({.maxima = {word, ~word}});
    return found.maxima[0] == ~found.maxima[1];
  }

  /// Logs what was done about the fault just agreed on, where it is this rank's.
  void note(const Finding& agreed, Size iteration);

  /// The texts that are not empty, from at most so many ranks, lowest first.
  [[nodiscard]] std::vector<Remark> gather(std::string_view text, int most);

  /// Makes each rank's report that of all.
  void unify(Report& report);
  void unify(SolveReport& report);

 private:
  Peers* peers_;
  FaultLog log_;
  Finding own_;
  int last_faulty_ = -1;
};

/// together(), but a rank that is lost ends the solve as `failed`.
SolveReport solve_together(Peers* peers, const std::function<SolveReport()>& solve);

}  // namespace checkmat::detail
