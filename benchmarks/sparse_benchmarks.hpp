#pragma once

#include <functional>
#include <string>
#include <vector>

#include "contest.hpp"
#include "peers/vendor.hpp"
#include "problem.hpp"

namespace checkmat::bench {

struct SparseBenchmark {
  std::string name;
  std::string tag;  ///< follows the name, for a filter alone
  std::string set;
  int rounds = 1;
  Source matrix;
  std::function<Result(benchmark::State&, const Vendor&, const Problem&)> run;
};

/// The products and iterative solves. One matrix's are neighbours, so that it is loaded once.
[[nodiscard]] std::vector<SparseBenchmark> sparse_benchmarks();

}  // namespace checkmat::bench
