#pragma once

// The benchmarks. Each takes one sample of every entrant in each of the state's iterations, and throws if any
// entrant's result is wrong.

#include "contest.hpp"
#include "gemm/product.hpp"
#include "gemm/result.hpp"
#include "peers/vendor.hpp"
#include "problem.hpp"

namespace checkmat::bench {

/// The tolerance of every iterative solve: checkmat's default.
inline constexpr double solve_rtol = 1e-8;

/// A dense product against cuBLAS or, if it has a bad tile, against the same call without the fault.
[[nodiscard]] GemmResult gemm_case(benchmark::State& state, const Vendor& vendor, const Product& product);

/// y = Ax against cuSPARSE: by the default plan, on the caller's CSR arrays, and in FP32.
[[nodiscard]] Result spmv_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);
[[nodiscard]] Result borrowed_spmv_case(benchmark::State& state, const Vendor& vendor,
                                        const Problem& problem);
[[nodiscard]] Result fp32_spmv_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);

/// The blocking y = Ax with HYB's COO part on the CPU, against the same plan on the GPU alone.
[[nodiscard]] Result cooperative_case(benchmark::State& state, const Vendor& vendor, const Problem& problem,
                                      int ell_width);

/// The time of a PCG iteration, for a random solution; every entrant stops after at most 300 iterations.
[[nodiscard]] Result capped_pcg_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);

/// The time of a PCG iteration, for b = A·1, solved to convergence. The library peers converge once, to be
/// verified, and are timed on their first 500 iterations.
[[nodiscard]] Result converging_pcg_case(benchmark::State& state, const Vendor& vendor,
                                         const Problem& problem);

/// A solve for b = A·1 from host arrays, against the library loop and the CPU back end.
[[nodiscard]] Result whole_solve_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);

/// A solve for b = A·1 with a preconditioner, against Jacobi's. The blocks are 3 × 3.
[[nodiscard]] Result amg_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);
[[nodiscard]] Result chebyshev_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);
[[nodiscard]] Result block_jacobi_case(benchmark::State& state, const Vendor& vendor, const Problem& problem);

}  // namespace checkmat::bench
