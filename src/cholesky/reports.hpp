#pragma once

// The mathematical side of Cholesky's reports. A Journal adds the verdict.

#include <limits>
#include <string>

#include <checkmat/core/report.hpp>

namespace checkmat::detail {

/// How one right-hand side has fared.
struct ColumnTrace {
  Outcome outcome = Outcome::max_iterations;
  Size refinements = 0;
  double backward_error = std::numeric_limits<double>::infinity();
  double residual_norm = 0;
  double relative_residual = 0;
  /// The scaled system's backward error after the first pass, which judges the sweeps.
  double first_error = 0;
  /// Whether b or x lies where numbers are not finite or lose digits, so that it does not.
  bool out_of_range = false;
  bool done = false;
};

/// A factorisation that stopped at a column of the caller's.
[[nodiscard]] FactorReport stopped_at(Outcome outcome, Index column);

[[nodiscard]] SolveReport without_solution(Status status, Outcome outcome, const std::string& message);

/// Makes a report that of its worst right-hand side so far.
void take_worst(SolveReport& report, const ColumnTrace& column);

}  // namespace checkmat::detail
