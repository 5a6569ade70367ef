#include "campaign.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <numeric>
#include <random>

#include <checkmat/core/error.hpp>

namespace checkmat::cli {
namespace {

constexpr int max_misses = 64;  // in a row, before a fault is taken to be impossible
constexpr std::size_t max_wrong_trials_listed = 20;

/// One combination of phase, kind, site and persistence.
struct Cell {
  const Phase* phase = nullptr;
  FaultOptions faults;
  std::string kind;
  std::string site;
  Size rounds = 0;

  [[nodiscard]] std::string persistence() const { return faults.persistent ? "persistent" : "transient"; }
  [[nodiscard]] std::string name() const {
    return persistence() + " " + kind + " at " + site + (phase->name.empty() ? "" : " in " + phase->name);
  }
};

void add_cells(std::deque<Cell>& cells, const Options& options, const Phase& phase) {
  for (const FaultKind kind : all_kinds) {
    if (options.inject && kind != options.faults.kind) continue;
    for (const Site site : phase.sites) {
      if (options.faults.site.value_or(site) != site) continue;
      for (const bool persistent : {false, true}) {
        if (options.faults.persistent && !persistent) continue;
        cells.push_back(
            {.phase = &phase,
             .faults = {.kind = kind, .count = options.faults.count, .persistent = persistent, .site = site},
             .kind = std::string{to_string(kind)},
             .site = std::string{to_string(site)}});
      }
    }
  }
}

class Tally {
 public:
  [[nodiscard]] Size trials() const { return total_.trials(); }

  void add(const Cell& cell, const Trial& trial) {
    total_.add(trial.verdict);
    tables_["by_kind"][cell.kind].add(trial.verdict);
    tables_["by_site"][cell.site].add(trial.verdict);
    tables_["by_persistence"][cell.persistence()].add(trial.verdict);
    pairs_[{cell.kind, cell.site}].add(trial.verdict);
    for (const auto& [table, row] : trial.groups) tables_[table][row].add(trial.verdict);
    if (trial.verdict == Verdict::corrected) {
      for (const auto& [unit, cost] : trial.costs) costs_[unit].push_back(cost);
    }
    if (trial.verdict == Verdict::silently_wrong && wrong_.size() < max_wrong_trials_listed) {
      wrong_.push_back({{"trial", trials()},
                        {"kind", cell.kind},
                        {"site", cell.site},
                        {"persistent", cell.faults.persistent},
                        {"seed", cell.faults.seed}});
      wrong_.back().update(Json(trial.groups));
    }
  }

  [[nodiscard]] Json json() const {
    Json summary = total_.json();
    for (const auto& [table, rows] : tables_) {
      for (const auto& [row, counts] : rows) summary[table][row] = counts.json();
    }
    summary["recovery_cost"] = Json::object();
    for (const auto& [unit, samples] : costs_) summary["recovery_cost"][unit] = percentiles(samples);
    for (const auto& [pair, counts] : pairs_) {
      summary["by_kind_and_site"].push_back({{"kind", pair.first}, {"site", pair.second}});
      summary["by_kind_and_site"].back().update(counts.json());
    }
    summary["wrong_trials"] = wrong_;
    return summary;
  }

 private:
  Counts total_;
  std::map<std::string, std::map<std::string, Counts>> tables_;
  std::map<std::pair<std::string, std::string>, Counts> pairs_;
  std::map<std::string, std::vector<double>> costs_;
  Json wrong_ = Json::array();
};

}  // namespace

Size Counts::trials() const { return std::reduce(of_verdict.begin(), of_verdict.end()); }

Json Counts::json() const {
  const auto [masked, corrected, failed, wrong] = of_verdict;
  return {{"trials", trials()},
          {"masked", masked},
          {"corrected", corrected},
          {"failed", failed},
          {"silently_wrong", wrong}};
}

Verdict judge(Status status, bool usable, bool right) {
  if (!usable) return Verdict::failed;
  if (!right) return Verdict::silently_wrong;
  return status == Status::corrected ? Verdict::corrected : Verdict::masked;
}

double quantile(std::vector<double> samples, double share) {
  const auto rank = static_cast<std::ptrdiff_t>(std::ceil(share * static_cast<double>(samples.size())));
  const auto nth = samples.begin() + std::max<std::ptrdiff_t>(rank - 1, 0);
  std::ranges::nth_element(samples, nth);
  return *nth;
}

Json percentiles(const std::vector<double>& costs) {
  const auto rounded = [&](double share) { return std::round(quantile(costs, share) * 1e4) / 1e4; };
  return {{"median", rounded(0.5)}, {"p95", rounded(0.95)}};
}

Json run_trials(const Options& options, const std::vector<Phase>& phases, Console& console) {
  if (options.faults.count == 0) throw InvalidArgument{"--inject", "a campaign needs a count of at least 1"};
  std::mt19937_64 random{options.faults.seed};
  std::deque<Cell> queue;
  for (const Phase& phase : phases) {
    if (options.phase.empty() || options.phase == phase.name) add_cells(queue, options, phase);
  }
  std::ranges::shuffle(queue, random);  // so that less than one cycle is still a fair sample

  const Stopwatch watch;
  Tally tally;
  Size not_fired = 0;
  Json dropped = Json::array();
  while (tally.trials() < options.trials) {
    if (queue.empty()) throw Error{"no such fault can fire on this matrix with these options"};
    Cell cell = std::move(queue.front());
    queue.pop_front();
    std::optional<Trial> trial;
    for (int misses = 0; !trial && misses < max_misses; ++misses) {
      cell.faults.seed = random() >> 11U;  // exact in any JSON reader
      trial = cell.phase->attempt(cell.faults, cell.rounds);
      not_fired += trial ? 0 : 1;
    }
    if (!trial) {
      dropped.push_back(cell.name());
      continue;
    }
    tally.add(cell, *trial);
    ++cell.rounds;
    queue.push_back(std::move(cell));
    if (console.status_is_due())
      console.status("trial " + std::to_string(tally.trials()) + " of " + std::to_string(options.trials));
  }
  if (!dropped.empty()) {
    console.note(std::to_string(dropped.size()) +
                 " combinations of kind and site did not fire and were dropped, such as " +
                 dropped.front().get<std::string>());
  }
  Json summary = tally.json();
  summary.update({{"not_fired", not_fired},
                  {"dropped", dropped},
                  {"checking", !options.no_check},
                  {"seed", options.faults.seed},
                  {"seconds", watch.seconds()}});
  return summary;
}

Exit conclude(const Json& summary, Console& console) {
  console.result(summary);
  const auto wrong = summary.at("silently_wrong").get<Size>();
  if (wrong == 0) return Exit::usable;
  console.note("results that were silently wrong: " + std::to_string(wrong));
  return Exit::found_wrong;
}

}  // namespace checkmat::cli
