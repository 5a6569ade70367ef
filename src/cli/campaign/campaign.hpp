#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <checkmat/core/report.hpp>

#include "cli/console.hpp"
#include "cli/options.hpp"

namespace checkmat::cli {

enum class Verdict : std::uint8_t { masked, corrected, failed, silently_wrong };

/// `usable` is the operation's own claim. `right` comes from the output and the host's reference alone.
[[nodiscard]] Verdict judge(Status status, bool usable, bool right);

struct Counts {
  std::array<Size, 4> of_verdict{};

  void add(Verdict verdict) { ++of_verdict.at(static_cast<std::size_t>(verdict)); }
  [[nodiscard]] Size trials() const;
  [[nodiscard]] Json json() const;
};

/// What became of an operation in which a fault fired.
struct Trial {
  Verdict verdict = Verdict::masked;
  std::map<std::string, std::string> groups{};  ///< the tables that count it, and its row in each
  std::map<std::string, double> costs{};        ///< beyond those of a fault-free run
};

/// Runs one operation under `faults`, and leaves the plan as it found it. Nothing if no fault fired.
/// `round` counts the earlier trials of this kind, site and persistence.
using Attempt = std::function<std::optional<Trial>(const FaultOptions& faults, Size round)>;

/// A part of an operation that is struck on its own.
struct Phase {
  std::string name;  ///< empty if it is the whole
  std::vector<Site> sites;
  Attempt attempt;
};

/// Cycles over every phase × kind × site × persistence that the options allow until enough faults have fired,
/// and gives the counts. Throws Error if none can fire.
[[nodiscard]] Json run_trials(const Options& options, const std::vector<Phase>& phases, Console& console);

[[nodiscard]] inline Json run_trials(const Options& options, std::span<const Site> sites, Console& console,
                                     const Attempt& attempt) {
  return run_trials(options, {Phase{.name = {}, .sites = {sites.begin(), sites.end()}, .attempt = attempt}},
                    console);
}

/// Prints the result of run_trials(), and gives its exit code.
[[nodiscard]] Exit conclude(const Json& summary, Console& console);

/// The smallest sample that at least `share` of them do not exceed. There must be one.
[[nodiscard]] double quantile(std::vector<double> samples, double share);

/// The `median` and `p95` of some costs. There must be one.
[[nodiscard]] Json percentiles(const std::vector<double>& costs);

}  // namespace checkmat::cli
