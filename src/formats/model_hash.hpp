#pragma once

// The fixed hash that makes the model problems the same everywhere.

#include <algorithm>
#include <cstdint>

#include <checkmat/core/types.hpp>

namespace checkmat::detail {

/// Output k, counted from 0, of SplitMix64 with this seed.
[[nodiscard]] constexpr std::uint64_t model_hash(std::uint64_t seed, Size k = 0) {
  std::uint64_t z = seed + static_cast<std::uint64_t>(k + 1) * 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

/// In [−1, 1), exactly.
[[nodiscard]] constexpr double uniform_from(std::uint64_t hash) {
  return static_cast<double>(hash >> 11U) * 0x1p-52 - 1;
}

[[nodiscard]] constexpr double uniform_at(Index i, Index j) {
  return uniform_from(model_hash((static_cast<std::uint64_t>(i) << 32U) + static_cast<std::uint64_t>(j)));
}

/// |a_ij| of a symmetric model problem, for i ≠ j: 1 ± 0.1%.
[[nodiscard]] constexpr double model_coupling(Index i, Index j) {
  return 1 + 1e-3 * uniform_at(std::min(i, j), std::max(i, j));
}

}  // namespace checkmat::detail
