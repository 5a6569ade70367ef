#pragma once

#include "console.hpp"
#include "options.hpp"

namespace checkmat::cli {

// Each prints its result. Bad input throws.
[[nodiscard]] Exit info(const Options& options, Console& console);
[[nodiscard]] Exit pcg_solve(const Options& options, Console& console);
[[nodiscard]] Exit spread_solve(const Options& options, Console& console);  ///< only in a build with MPI
[[nodiscard]] Exit cholesky_solve(const Options& options, Console& console);
[[nodiscard]] Exit multiply(const Options& options, Console& console);
[[nodiscard]] Exit gemm_campaign(const Options& options, Console& console);
[[nodiscard]] Exit spmv_campaign(const Options& options, Console& console);
[[nodiscard]] Exit pcg_campaign(const Options& options, Console& console);
[[nodiscard]] Exit cholesky_campaign(const Options& options, Console& console);
[[nodiscard]] Exit screen(const Options& options, Console& console);

}  // namespace checkmat::cli
