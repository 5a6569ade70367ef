#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>

#include "io/fields.hpp"
#include "table.hpp"

namespace checkmat {
namespace detail {
namespace {

enum CurveColumn : std::uint8_t {
  power_column,
  speed_column,
  limit_column,
  clock_column,
  gpu_column,
  work_column
};

struct CurveRow {
  TableNumber power_w;
  TableNumber throughput;
  TableNumber setting;
  Size line;
};

[[noreturn]] void fail_to_choose(const Table& table, const std::string& cause,
                                 const std::set<std::string>& curves) {
  std::string list;
  for (const std::string& curve : curves) list.append("\n  ").append(curve);
  table.reader().fail_at(0, cause + list);
}

std::vector<CurveRow> read_curve_rows(Table& table, const CurveName& name) {
  constexpr std::size_t most_listed = 64;
  const auto fits = [&](std::size_t column, const std::string& wanted) {
    return wanted.empty() || lower_case(table.text(column)) == lower_case(wanted);
  };
  const std::size_t setting = table.has(limit_column)   ? limit_column
                              : table.has(clock_column) ? clock_column
                                                        : power_column;
  std::set<std::string> all;
  std::set<std::string> chosen;
  std::vector<CurveRow> rows;
  while (table.next()) {
    // Every row is read, since any may show the decimal mark.
    const CurveRow row{table.number(power_column), table.number(speed_column), table.number(setting),
                       table.reader().line_number()};
    const std::string curve =
        "gpu " + quote(table.text(gpu_column)) + ", workload " + quote(table.text(work_column));
    if (all.size() < most_listed) all.insert(curve);
    if (!fits(gpu_column, name.gpu) || !fits(work_column, name.workload)) continue;
    if (chosen.size() < most_listed) chosen.insert(curve);
    if (rows.size() <= PowerDevice::max_states) rows.push_back(row);
  }
  if (all.empty()) table.reader().fail_at(0, "the curve has no rows");
  if (chosen.empty()) fail_to_choose(table, "no curve has that gpu and workload; there are:", all);
  if (chosen.size() > 1) fail_to_choose(table, "name the gpu and the workload of one curve:", chosen);
  if (rows.size() > PowerDevice::max_states)
    table.reader().fail_at(rows.back().line, "a curve has at most 32 states");
  return rows;
}

}  // namespace
}  // namespace detail

std::vector<PowerState> read_power_curve(const std::filesystem::path& path, const CurveName& name,
                                         const TableOptions& options) {
  detail::Table table{path,
                      {{{"power_w", "avg_power_w"}},
                       {{"throughput", "rel_throughput"}},
                       {{"power_limit_w", "limit_w"}, false},
                       {{"clock_mhz"}, false},
                       {{"gpu"}, false},
                       {{"workload"}, false}},
                      options,
                      false};
  std::vector<detail::CurveRow> rows = detail::read_curve_rows(table, name);
  const char mark = table.decimal_mark();
  std::ranges::sort(rows, {},
                    [&](const detail::CurveRow& row) { return std::pair{row.setting.with(mark), row.line}; });
  std::vector<PowerState> curve;
  const bool has_setting = table.has(detail::limit_column) || table.has(detail::clock_column);
  for (const detail::CurveRow& row : rows) {
    if (const std::size_t k = curve.size();
        has_setting && k > 0 && rows[k - 1].setting.with(mark) == row.setting.with(mark)) {
      table.reader().fail_at(row.line, "the limit or clock is that of line " +
                                           std::to_string(rows[k - 1].line) + "; give each setting one row");
    }
    curve.push_back({row.power_w.with(mark), row.throughput.with(mark),
                     table.has(detail::limit_column) ? row.setting.with(mark) : 0});
    if (std::min({curve.back().power_w, curve.back().throughput, row.setting.with(mark)}) <= 0)
      table.reader().fail_at(row.line, "the power, the throughput and the limit or clock must be positive");
  }
  return curve;
}

}  // namespace checkmat
