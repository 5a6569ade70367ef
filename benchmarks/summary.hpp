#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "contest.hpp"

namespace checkmat::bench {

/// Prints a table for each set of benchmarks, with the geometric mean and the least of the speed-ups.
void print_tables(std::ostream& out, const std::vector<Result>& results);

/// Writes a JSON list with one object for each benchmark and peer. Throws if it cannot.
void write_summary(const std::string& path, const std::string& device, const std::vector<Result>& results);

}  // namespace checkmat::bench
