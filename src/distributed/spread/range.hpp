#pragma once

// Near overflow, and on NaN or Inf, the arithmetic identities accept any result. Whether a product comes that
// far is judged from its inputs alone, since a fault can make a huge output look small.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "distributed/spread/programs.hpp"

namespace checkmat::detail {

/// At least the ∞-norm of a rank's rows; NaN if they hold one.
template <Real T>
[[nodiscard]] double norm_bound(const RankPart<T>& part) {
  const auto norm = [](const CsrMatrix<T>& a) {
    std::uint64_t largest = 0;
    for (std::size_t row = 0; row + 1 < a.offsets.size(); ++row) {
      double sum = 0;
      for (Size k = a.offsets[row]; k < a.offsets[row + 1]; ++k)
        sum += std::fabs(a.values[static_cast<std::size_t>(k)]);
      largest = std::max(largest, magnitude_bits(sum));
    }
    return from_bits<double>(largest);
  };
  return norm(part.block) + norm(part.boundary);
}

/// The magnitude_bits() of max(|α|, 1)·‖A‖, ‖x‖, |β|·‖y‖ and the larger factor. The maxima over the ranks
/// bound all.
using ProductRange = std::array<std::uint64_t, 4>;

[[nodiscard]] inline ProductRange range_of(double alpha, double norm, std::uint64_t largest_x, double beta,
                                           std::uint64_t largest_y) {
  return {alpha == 0 ? 0 : magnitude_bits(std::max(std::fabs(alpha), 1.0) * norm), largest_x,
          magnitude_bits(beta * from_bits<double>(largest_y)),
          std::max(magnitude_bits(alpha), magnitude_bits(beta))};
}

template <Real T>
[[nodiscard]] bool can_be_checked(const ProductRange& range) {
  const auto at = [&](std::size_t k) { return from_bits<double>(range[k]); };
  const double limit = safe_maximum<T> / 4;
  return at(0) * at(1) + at(2) <= limit && at(3) <= limit;
}

}  // namespace checkmat::detail
