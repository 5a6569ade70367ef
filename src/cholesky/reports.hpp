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

  // The scaled system's backward errors after the first pass and the last, which judge the sweeps: a few huge
  // rows hide nothing in them. They are 0 if b is not finite, or x overflows only as it is scaled back.
  double first_error = 0;
  double last_error = 0;
  bool out_of_range = false;  ///< it is so
  bool tiny = false;          ///< x or its residual may underflow, which can make them large

  bool singular =
      false;  ///< the backward error is met only because x is huge: x = 0 leaves a smaller residual
  bool done = false;
};

/// A factorisation that stopped at a column of the caller's.
[[nodiscard]] FactorReport stopped_at(Outcome outcome, Index column);

[[nodiscard]] SolveReport without_solution(Status status, Outcome outcome, const std::string& message);

/// Makes a report that of its worst right-hand side so far.
void take_worst(SolveReport& report, const ColumnTrace& column);

}  // namespace checkmat::detail
