#include "summary.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <fstream>
#include <iomanip>
#include <iterator>
#include <limits>
#include <sstream>
#include <stdexcept>
#include <utility>

#include <nlohmann/json.hpp>

#include "checkpoint.hpp"

namespace checkmat::bench {
namespace {

using Row = std::vector<std::string>;

std::string fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

/// The first column is aligned to the left, and the others to the right.
void print_aligned(std::ostream& out, const std::vector<Row>& rows) {
  std::vector<int> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t k = 0; k < row.size(); ++k)
      widths[k] = std::max(widths[k], static_cast<int>(row[k].size()));
  }
  for (const Row& row : rows) {
    out << std::left << std::setw(widths[0]) << row[0] << std::right;
    for (std::size_t k = 1; k < row.size(); ++k) out << std::setw(widths[k] + 2) << row[k];
    out << '\n';
  }
}

std::vector<Row> time_table(const std::vector<Result>& set) {
  const auto time = [&](double ms) { return set.front().per_step ? fixed(1000 * ms, 1) : fixed(ms, 3); };
  Row head{"benchmark"};
  if (set.front().iterations) head.emplace_back("iterations");
  head.emplace_back("checkmat");
  if (set.front().blocking_ms) head.emplace_back("blocking");
  Row mean(head.size());
  Row least(head.size());
  mean[0] = "geometric mean";
  least[0] = "least";
  for (std::size_t k = 0; k < set.front().peers.size(); ++k) {
    double log_sum = 0;
    double minimum = std::numeric_limits<double>::infinity();
    for (const Result& result : set) {
      const double speedup = result.peers[k].ms / result.ours.ms;
      log_sum += std::log(speedup);
      minimum = std::min(minimum, speedup);
    }
    const Timing& peer = set.front().peers[k];
    head.insert(head.end(), {peer.name + (peer.extrapolated ? " (extrapolated)" : ""), "speed-up"});
    mean.insert(mean.end(), {"", fixed(std::exp(log_sum / static_cast<double>(set.size())), 3)});
    least.insert(least.end(), {"", fixed(minimum, 3)});
  }

  std::vector<Row> rows{head};
  for (const Result& result : set) {
    Row& row = rows.emplace_back(Row{result.benchmark});
    if (result.iterations) row.push_back(std::to_string(*result.iterations));
    row.push_back(time(result.ours.ms));
    if (result.blocking_ms) row.push_back(time(*result.blocking_ms));
    for (const Timing& peer : result.peers) {
      row.insert(row.end(), {time(peer.ms), fixed(peer.ms / result.ours.ms, 3)});
    }
  }
  rows.insert(rows.end(), {mean, least});
  return rows;
}

std::vector<Row> cost_table(const std::vector<Result>& set) {
  Row head{"benchmark", "checkmat", "workspace", "matrix copy"};
  for (const Timing& peer : set.front().peers) head.insert(head.end(), {peer.name, "workspace"});
  std::vector<Row> rows{head};
  for (const Result& result : set) {
    Row& row = rows.emplace_back(Row{result.benchmark, fixed(result.ours.setup_ms, 2),
                                     fixed(result.ours.workspace, 2), fixed(result.matrix_copy, 2)});
    for (const Timing& peer : result.peers) {
      row.insert(row.end(), {fixed(peer.setup_ms, 2), fixed(peer.workspace, 2)});
    }
  }
  return rows;
}

std::vector<Row> figure_table(const std::vector<Result>& set) {
  std::vector<Row> rows{{"benchmark"}};
  for (const Result& result : set) rows.push_back({result.benchmark});
  Row mean{"geometric mean"};
  for (std::size_t k = 0; k < set.front().figures.size(); ++k) {
    const Figure& first = set.front().figures[k];
    rows.front().push_back(first.name);
    double log_sum = 0;
    for (std::size_t r = 0; r < set.size(); ++r) {
      std::ostringstream text;
      text << std::setprecision(4) << set[r].figures[k].value;
      rows[r + 1].push_back(first.ratio ? fixed(set[r].figures[k].value, 3) : text.str());
      log_sum += std::log(set[r].figures[k].value);
    }
    mean.push_back(first.ratio ? fixed(std::exp(log_sum / static_cast<double>(set.size())), 3) : "");
  }
  if (std::ranges::any_of(set.front().figures, &Figure::ratio)) rows.push_back(mean);
  return rows;
}

std::vector<Row> gemm_table(const std::vector<GemmResult>& results) {
  std::vector<Row> rows{{"benchmark", "peer", "async", "blocking", "space", "check", "cleared"}};
  for (const GemmResult& result : results) {
    rows.push_back({result.benchmark, fixed(1000 * result.peer_async_ms, 1),
                    fixed(result.async_ms / result.peer_async_ms, 3),
                    fixed(result.blocking_ms / result.peer_blocking_ms, 3), fixed(100 * result.workspace, 1),
                    result.checksums > 0 ? "sums" : "twice", std::to_string(result.suspicions_cleared)});
  }
  return rows;
}

void print_sets(std::ostream& out, const std::string& legend, const std::vector<Result>& results) {
  if (!results.empty()) out << '\n' << legend << "A speed-up is the peer's time over checkmat's.\n";
  std::vector<std::string> printed;
  for (const Result& first : results) {
    if (std::ranges::find(printed, first.set) != printed.end()) continue;
    printed.push_back(first.set);
    std::vector<Result> set;
    std::ranges::copy_if(results, std::back_inserter(set),
                         [&](const Result& r) { return r.set == first.set; });

    const char* const step = first.iterations ? "microseconds for an iteration" : "microseconds for a call";
    out << '\n' << first.set << ": median " << (first.per_step ? step : "milliseconds") << '\n';
    print_aligned(out, time_table(set));
    if (first.per_step) {
      out << '\n' << first.set << ": set-up in milliseconds, and memory in vectors\n";
      print_aligned(out, cost_table(set));
    }
    if (!first.figures.empty()) {
      out << '\n';
      print_aligned(out, figure_table(set));
    }
  }
}

}  // namespace

void print_tables(std::ostream& out, const Results& results) {
  print_sets(out, "Sparse benchmarks are FP64 unless named f32. ", results.sparse);
  print_sets(out, redundant_legend(), results.redundant);
  print_sets(out, "", results.saves);
  print_sets(out, "", results.groups);
  if (results.dense.empty()) return;
  out << "\nGEMM: the peer's median microseconds, checkmat's time over that, and workspace in % of A, B and "
         "C.\n"
         "The peer is cuBLAS or, for a repair, checkmat's own call without the fault.\n";
  print_aligned(out, gemm_table(results.dense));
}

void write_summary(const std::string& path, const std::string& device, const Results& results) {
  auto list = nlohmann::ordered_json::array();
  for (const GemmResult& result : results.dense) {
    list.push_back({{"benchmark", result.benchmark},
                    {"peer", result.peer},
                    {"ms", result.async_ms},
                    {"peer_ms", result.peer_async_ms},
                    {"speedup", result.peer_async_ms / result.async_ms},
                    {"blocking_ms", result.blocking_ms},
                    {"peer_blocking_ms", result.peer_blocking_ms},
                    {"workspace_share", result.workspace},
                    {"checksums", result.checksums},
                    {"suspicions_cleared", result.suspicions_cleared},
                    {"device", device}});
  }
  std::vector<Result> contests = results.sparse;
  contests.insert(contests.end(), results.redundant.begin(), results.redundant.end());
  contests.insert(contests.end(), results.saves.begin(), results.saves.end());
  contests.insert(contests.end(), results.groups.begin(), results.groups.end());
  for (const Result& result : contests) {
    for (const Timing& peer : result.peers) {
      nlohmann::ordered_json entry{{"benchmark", result.benchmark},
                                   {"peer", peer.name},
                                   {"ms", result.ours.ms},
                                   {"peer_ms", peer.ms},
                                   {"speedup", peer.ms / result.ours.ms}};
      if (peer.extrapolated) entry["peer_extrapolated"] = true;
      if (result.per_step) {
        entry["setup_ms"] = result.ours.setup_ms;
        entry["peer_setup_ms"] = peer.setup_ms;
        entry["workspace_vectors"] = result.ours.workspace;
        entry["peer_workspace_vectors"] = peer.workspace;
        entry["matrix_copy_vectors"] = result.matrix_copy;
      }
      for (const Figure& figure : result.figures) entry[figure.name] = figure.value;
      entry["device"] = device;
      if (result.blocking_ms) entry["blocking_ms"] = *result.blocking_ms;
      if (result.iterations) entry["iterations"] = *result.iterations;
      list.push_back(std::move(entry));
    }
  }
  std::ofstream file{path};
  file << list.dump(2) << '\n';
  file.close();
  if (!file) throw std::runtime_error{path + ": cannot be written"};
}

}  // namespace checkmat::bench
