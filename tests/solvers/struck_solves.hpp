#pragma once

// Trials of a solve under a fault, judged by a long double residual alone.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/fixtures.hpp"

namespace checkmat::test {

inline constexpr std::array pcg_sites{Site::compute,        Site::output,   Site::matrix_value,
                                      Site::matrix_index,   Site::vector,   Site::scalar,
                                      Site::preconditioner, Site::snapshot, Site::checksum};

/// Trials cycle over the kinds, and every third cycle is persistent.
inline FaultOptions plan_of_trial(int trial, Site site, Size iterations, std::uint64_t seed) {
  return {.kind = fault_kinds[static_cast<std::size_t>(trial % 6)],
          .persistent = trial / 6 % 3 == 2,
          .site = site,
          .window = iterations,
          .seed = seed};
}

/// Only a persistent fault may fail the solve. A transient one may cost a tenth more iterations and one check
/// interval.
template <class T>
void require_survived(const Solved<T>& solved, const FaultOptions& plan, const PcgOptions& options,
                      const CsrMatrix<T>& a, const std::vector<T>& b) {
  const SolveReport& report = solved.report;
  CAPTURE(sizeof(T), to_string(plan.kind), plan.persistent, plan.seed, report.message);
  REQUIRE(report.status != Status::unchecked);
  REQUIRE((report.ok() || (plan.persistent && report.status == Status::failed)));
  if (report.ok()) REQUIRE(relative_residual(a, solved.x, b) <= (sizeof(T) == 8 ? 1e-8 : 1e-5));
  if (!plan.persistent) {
    REQUIRE(report.iterations + report.repeated_iterations <=
            plan.window + plan.window / 10 + options.check_interval);
  }
}

}  // namespace checkmat::test
