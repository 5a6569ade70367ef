#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// The verdict on the hardware's work.
enum class Status : std::uint8_t {
  clean,      ///< checked; no fault found
  corrected,  ///< a fault was found, the result was repaired, and the repair was checked again
  failed,     ///< bounded retries did not repair a fault; the output must not be used
  unchecked,  ///< no verdict: checking was off, or NaN, Inf or a true overflow made it impossible
};

/// How a solve ended. This is about the mathematics and never blames the hardware.
enum class Outcome : std::uint8_t {
  converged,              ///< the recomputed ‖b − Ax‖ meets the tolerance; a factorisation is complete
  max_iterations,         ///< the limit was reached, or the solve was stopped before it ended
  stagnated,              ///< rounding keeps the true residual above the tolerance
  breakdown,              ///< the preconditioner is not positive definite, or a number is not finite
  not_positive_definite,  ///< the matrix is not
};

/// What every operation returns.
struct [[nodiscard]] Report {
  Status status = Status::unchecked;
  Size faults_detected = 0;
  Size suspicions_cleared = 0;  ///< checksum gaps that recomputation showed to be rounding

  /// Whether the output may be used: any status but `failed`.
  [[nodiscard]] bool ok() const { return status != Status::failed; }
};

/// What a solver returns. It does not convert to a Report, whose ok() would overlook the outcome.
struct [[nodiscard]] SolveReport {
  Status status = Status::unchecked;
  Size faults_detected = 0;
  Size suspicions_cleared = 0;
  Outcome outcome = Outcome::max_iterations;
  Size iterations = 0;           ///< those that led to x; in a direct solve, the refinements
  Size repeated_iterations = 0;  ///< those that rollbacks threw away
  double residual_norm = 0;  ///< ‖b − Ax‖₂, recomputed from x by the operator; NaN if the status is `failed`
  double relative_residual = 0;         ///< residual_norm / ‖b‖₂; 0 for b = 0
  double backward_error = 0;            ///< of a direct solve: ‖b − Ax‖ / (‖A‖·‖x‖ + ‖b‖), in the ∞-norm
  std::vector<double> history;          ///< on request: the recurrence's ‖r‖₂ at iteration 0, 1, …
  std::string message;                  ///< why, if the report is not ok()
  Size resumed_from = 0;                ///< the iteration of the checkpoint that the solve went on from, or 0
  std::vector<std::string> warnings{};  ///< damaged checkpoints passed over, and a last save that failed
  std::vector<int> faulty_ranks{};      ///< of a solve over MPI: those that had a fault, rising

  /// Whether x solves the system: `converged`, and not `failed`.
  [[nodiscard]] bool ok() const { return status != Status::failed && outcome == Outcome::converged; }
};

/// What a factorisation returns.
struct [[nodiscard]] FactorReport {
  Status status = Status::unchecked;
  Size faults_detected = 0;
  Size suspicions_cleared = 0;
  Outcome outcome = Outcome::breakdown;
  Index col = -1;       ///< where it stopped, in the caller's numbering; −1 if ok()
  double logdet = 0;    ///< ln det A; NaN unless ok()
  std::string message;  ///< why, if the report is not ok()

  /// Whether there is a factor: `converged`, and not `failed`.
  [[nodiscard]] bool ok() const { return status != Status::failed && outcome == Outcome::converged; }
};

[[nodiscard]] std::string_view to_string(Status status);
[[nodiscard]] std::string_view to_string(Outcome outcome);

}  // namespace checkmat
