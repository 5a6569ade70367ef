#pragma once

#include <algorithm>

#include <checkmat/checkmat.hpp>

#include "device.hpp"
#include "options.hpp"

namespace checkmat::cli {

[[nodiscard]] inline CholeskyOptions cholesky_options(const Options& options) {
  constexpr Size most_refinements = 1000;
  CholeskyOptions cholesky;
  if (options.ordering == "natural") cholesky.ordering = Ordering::natural;
  cholesky.tolerance = options.rtol;
  if (options.max_iterations)
    cholesky.max_refinements = static_cast<int>(std::min(*options.max_iterations, most_refinements));
  return cholesky;
}

/// The keys that say what ran and where, and what the analysis found.
template <Backend B, Real T>
[[nodiscard]] Json setting(const Options& options, const Cholesky<B, T>& cholesky) {
  const CholeskyAnalysis& analysis = cholesky.analysis();
  Json keys = setting(options, cholesky.context(), "csr");
  keys.update({{"rows", cholesky.rows()},
               {"method", "cholesky"},
               {"ordering", options.ordering},
               {"factor_nonzeros", analysis.factor_nonzeros},
               {"flops", analysis.flops},
               {"supernodes", analysis.supernodes},
               {"largest_front", analysis.largest_front},
               {"workspace_bytes", cholesky.workspace_bytes()}});
  return keys;
}

}  // namespace checkmat::cli
