#pragma once

#include <vector>

#include "checkpoint.hpp"

namespace checkmat::bench {

/// Device groups on host matrices, beside unchecked cuBLAS with its transfers.
[[nodiscard]] std::vector<ContextBenchmark> group_benchmarks();

}  // namespace checkmat::bench
