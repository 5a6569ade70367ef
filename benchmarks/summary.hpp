#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "contest.hpp"
#include "gemm/result.hpp"

namespace checkmat::bench {

struct Results {
  std::vector<Result> sparse;
  std::vector<GemmResult> dense;
  std::vector<Result> redundant;
  std::vector<Result> saves;
  std::vector<Result> groups;

  [[nodiscard]] bool empty() const {
    return sparse.empty() && dense.empty() && redundant.empty() && saves.empty() && groups.empty();
  }
};

/// Prints a table for each set of sparse or redundant benchmarks, with the geometric mean and the least of
/// the speed-ups, and one for the dense products.
void print_tables(std::ostream& out, const Results& results);

/// Writes a JSON list with one object for each benchmark and peer. Throws if it cannot.
void write_summary(const std::string& path, const std::string& device, const Results& results);

}  // namespace checkmat::bench
