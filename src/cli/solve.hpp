#pragma once

// What a solve with PCG does alike in one process and over MPI.

#include <algorithm>
#include <concepts>
#include <iomanip>
#include <memory>
#include <optional>
#include <sstream>

#include "device.hpp"
#include "solver.hpp"

namespace checkmat::cli {

/// How many iterations a solve is sure to take, so that no fault is drawn for one that never comes.
/// `solve(settings)` leaves the real x alone.
[[nodiscard]] Size fault_window(const Options& options, const std::invocable<PcgOptions> auto& solve) {
  constexpr Size longest_probe = 200;
  PcgOptions probe = pcg_options(options);
  probe.max_iterations = std::min(options.max_iterations.value_or(longest_probe), longest_probe);
  return std::max<Size>(1, solve(probe).iterations);
}

[[nodiscard]] inline PcgOptions with_progress(PcgOptions pcg, Console& console) {
  if (!console.on_terminal()) return pcg;
  pcg.on_progress = [&console](const PcgProgress& progress) {
    if (console.status_is_due()) {
      std::ostringstream text;
      text << "iteration " << progress.iteration << ", relative residual " << std::setprecision(2)
           << std::scientific << progress.relative_residual;
      console.status(text.str());
    }
    return true;
  };
  return pcg;
}

[[nodiscard]] inline std::optional<PcgCheckpoints> checkpoints_of(const Options& options) {
  if (!options.checkpoint) return std::nullopt;
  return PcgCheckpoints{.folder = *options.checkpoint, .every = options.checkpoint_every};
}

struct Solved {
  SolveReport report{};
  Size rows = 0;
  Size injected = 0;
  double setup_seconds = 0;
  double solve_seconds = 0;
};

[[nodiscard]] inline Exit exit_for(const SolveReport& report) {
  if (report.status == Status::failed) return Exit::failed;
  return report.ok() ? Exit::usable : Exit::not_converged;
}

/// Prints the notes and the result, once a usable x has been written.
void print_solve(const Solved& solved, const Json& setting, const Options& options, Console& console);

}  // namespace checkmat::cli
