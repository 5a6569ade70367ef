#pragma once

#include <cmath>
#include <cstddef>
#include <span>

namespace checkmat::detail {

/// max_entropy, for arguments that are known to be valid. With the largest term factored out, every exponent
/// is at most 0.
inline double smooth_max(std::span<const double> g, double p) {
  std::size_t top = 0;
  for (std::size_t k = 0; k < g.size(); ++k) {
    if (std::isnan(g[k])) return g[k];
    if (g[k] > g[top]) top = k;
  }
  if (std::isinf(g[top])) return g[top];
  double rest = 0;
  for (std::size_t k = 0; k < g.size(); ++k) {
    if (k != top) rest += std::exp(p * (g[k] - g[top]));
  }
  return g[top] + std::log1p(rest) / p;
}

}  // namespace checkmat::detail
