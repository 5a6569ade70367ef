#pragma once

// Readers for tables as spreadsheets and scripts save them, gzipped or not. They throw FileError.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/power/device.hpp>

namespace checkmat {

struct TableOptions {
  std::optional<char> decimal_mark{};  ///< '.' or ','; needed only where the file leaves it in doubt
};

/// The mean load in each second, from the columns time_s and load. A row's load holds until the next row's
/// time, and the last row's for the median interval.
[[nodiscard]] std::vector<double> read_load_trace(const std::filesystem::path& path,
                                                  const TableOptions& options = {});

/// Where a file holds several curves, the values of its columns gpu and workload that pick one.
struct CurveName {
  std::string gpu{};
  std::string workload{};
};

/// From the columns power_w or avg_power_w, and throughput or rel_throughput. The states are put in the order
/// of power_limit_w, or clock_mhz, or else of their power.
[[nodiscard]] std::vector<PowerState> read_power_curve(const std::filesystem::path& path,
                                                       const CurveName& name = {},
                                                       const TableOptions& options = {});

}  // namespace checkmat
