#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include <checkmat/power/simulation.hpp>

#include "io/fields.hpp"
#include "table.hpp"

namespace checkmat {
namespace detail {
namespace {

constexpr std::size_t most_trace_rows = 10'000'000;
constexpr auto longest_trace_s = static_cast<double>(ClusterScenario::max_seconds);
constexpr const char* too_long = "the trace is longer than 31 days; is time_s in seconds?";

struct TraceRow {
  TableNumber time_s;
  TableNumber load;
  Size line;
};

/// As a row of units under the header does.
bool names_seconds(std::string_view text) {
  return text == "s" || text == "(s)" || text == "[s]" || text == "sec" || text == "seconds";
}

std::vector<TraceRow> read_trace_rows(Table& table) {
  std::vector<TraceRow> rows;
  while (table.next()) {
    if (rows.empty() && names_seconds(table.text(0))) continue;
    if (rows.size() == most_trace_rows) table.reader().fail("the trace has more than 10,000,000 rows");
    const TraceRow& row =
        rows.emplace_back(TraceRow{table.number(0), table.number(1), table.reader().line_number()});
    if (row.load.with_point < 0 || row.load.with_comma < 0 ||
        std::max(row.load.with_point, row.load.with_comma) > 1e100)
      table.reader().fail("the load " + quote(table.text(1)) + " is not between 0 and 1e100");
    const auto beyond = [&](char mark) {
      return std::abs(row.time_s.with(mark) - rows[0].time_s.with(mark)) > longest_trace_s;
    };
    if (beyond('.') && beyond(',')) table.reader().fail(too_long);
  }
  if (rows.empty()) table.reader().fail_at(0, "the trace has no rows");
  return rows;
}

/// Each row's start, from 0, and then the last one's end. The rows are in order.
std::vector<double> row_edges(const std::vector<TraceRow>& rows, char mark, const LineReader& reader) {
  std::vector<double> edges{0};
  std::vector<double> intervals;
  for (std::size_t k = 1; k < rows.size(); ++k) {
    edges.push_back(rows[k].time_s.with(mark) - rows[0].time_s.with(mark));
    intervals.push_back(edges[k] - edges[k - 1]);
    if (intervals.back() > 0) continue;
    reader.fail_at(rows[k].line, "the time_s is that of line " + std::to_string(rows[k - 1].line) +
                                     "; each row must give the whole load from its time on");
  }
  if (intervals.empty()) intervals.push_back(1);
  const auto median = intervals.begin() + static_cast<std::ptrdiff_t>((intervals.size() - 1) / 2);
  std::ranges::nth_element(intervals, median);
  edges.push_back(edges.back() + *median);
  if (edges.back() > longest_trace_s) reader.fail_at(rows.back().line, too_long);
  return edges;
}

/// A column that names no unit may hold a clock's milliseconds, or a spreadsheet's days since 1900.
void require_seconds(const Table& table, const TraceRow& first, char mark, double mean_interval) {
  if (!table.key(0).empty() && table.key(0) != "time") return;
  const double start = first.time_s.with(mark);
  const bool days = start > 30'000 && start < 60'000 && mean_interval < 0.5;
  if (!days && start < 1e11) return;
  table.reader().fail_at(first.line, std::string{"the time looks like "} +
                                         (days ? "a spreadsheet's days" : "milliseconds or less since 1970") +
                                         "; give seconds, in a column named time_s");
}

}  // namespace
}  // namespace detail

std::vector<double> read_load_trace(const std::filesystem::path& path, const TableOptions& options) {
  detail::Table table{
      path, {{{"time_s", "time_sec", "time_seconds", "seconds", "time"}}, {{"load"}}}, options, true};
  std::vector<detail::TraceRow> rows = detail::read_trace_rows(table);
  const char mark = table.decimal_mark();
  std::ranges::sort(rows, {},
                    [&](const detail::TraceRow& row) { return std::pair{row.time_s.with(mark), row.line}; });
  const std::vector<double> edges = detail::row_edges(rows, mark, table.reader());
  detail::require_seconds(table, rows[0], mark, edges.back() / static_cast<double>(rows.size()));

  // An end that is a whole second but for rounding starts no other.
  std::vector<double> load(static_cast<std::size_t>(std::max(std::ceil(edges.back() - 1e-6), 1.0)));
  for (std::size_t k = 0; k < rows.size(); ++k) {
    for (auto second = static_cast<std::size_t>(edges[k]);
         second < load.size() && static_cast<double>(second) < edges[k + 1]; ++second) {
      const auto start = static_cast<double>(second);
      load[second] +=
          rows[k].load.with(mark) * (std::min(edges[k + 1], start + 1) - std::max(edges[k], start));
    }
  }
  return load;
}

}  // namespace checkmat
