#pragma once

// The benchmarks. Each takes one sample of every entrant in each of the state's iterations, and throws if any
// entrant's result is wrong.

#include <checkmat/ops/sparse_operator.hpp>

#include "contest.hpp"
#include "gemm/product.hpp"
#include "gemm/result.hpp"
#include "peers/vendor.hpp"
#include "problem.hpp"

namespace checkmat::bench {

/// A dense product against cuBLAS or, if it has a bad tile, against the same call without the fault.
[[nodiscard]] GemmResult gemm_case(benchmark::State& state, const Vendor& vendor, const Product& product);

/// y = Ax against cuSPARSE, for a plan with these options.
[[nodiscard]] Result spmv_case(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                               const SparseOptions& options);

/// The time of a PCG iteration, for a random solution; every entrant stops after at most 300 iterations.
[[nodiscard]] Result capped_pcg_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);

/// The time of a PCG iteration, for b = A·1, solved to convergence. The library peers converge once, to be
/// verified, and are timed on their first 500 iterations.
[[nodiscard]] Result converging_pcg_case(benchmark::State& state, const Vendor& vendor,
                                         const Problem& problem);

}  // namespace checkmat::bench
