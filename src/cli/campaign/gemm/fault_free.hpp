#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "cli/campaign/campaign.hpp"
#include "host_reference.hpp"
#include "subject.hpp"

namespace checkmat::cli {

/// Looks for false alarms: each trial multiplies new operands, with no fault. A reference costs far more than
/// a product, so only some outputs are judged, on a sample.
template <Backend B>
[[nodiscard]] Json run_without_faults(GemmSubject<B>& subject, const Options& options, Console& console) {
  constexpr Size judged_every = 1024;
  constexpr std::size_t max_alarms_listed = 20;
  const GemmProblem& problem = subject.problem();
  std::mt19937_64 random{~options.faults.seed};
  const Stopwatch watch;
  Counts counts;
  Size judged = 0, checks = 0, cleared = 0, false_alarms = 0;
  Json alarms = Json::array();
  std::vector<double> times;

  for (Size trial = 0; trial < options.trials; ++trial) {
    if (console.status_is_due())
      console.status("trial " + std::to_string(trial + 1) + " of " + std::to_string(options.trials));
    const std::uint64_t seed = options.faults.seed + static_cast<std::uint64_t>(trial);
    subject.draw(seed);
    const Product product = subject.multiply();
    const Report& report = product.report;
    bool right = true;
    if (trial % judged_every == 0 && report.ok()) {
      const HostReference host = host_reference(subject, random);
      right = agrees(subject.read(subject.c().grid, host.places), host, problem.tau, problem.slack);
      ++judged;
    }
    counts.add(judge(report.status, report.ok(), right));
    checks += product.checksums;
    cleared += report.suspicions_cleared;
    times.push_back(product.milliseconds);
    if (report.status == Status::clean) continue;
    ++false_alarms;
    if (alarms.size() < max_alarms_listed)
      alarms.push_back({{"trial", trial + 1}, {"seed", seed}, {"status", to_string(report.status)}});
  }

  Json summary = counts.json();
  summary.update({{"total_checksums", checks},
                  {"suspicions_cleared", cleared},
                  {"false_alarms", false_alarms},
                  {"alarms", alarms},
                  {"judged_trials", judged},
                  {"fault_free_milliseconds", quantile(times, 0.5)},
                  {"fault_free_milliseconds_p95", quantile(times, 0.95)},
                  {"checking", !options.no_check},
                  {"seed", options.faults.seed},
                  {"seconds", watch.seconds()}});
  return summary;
}

}  // namespace checkmat::cli
