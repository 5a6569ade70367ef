#pragma once

#include <cmath>
#include <limits>

#include "gemm/code.hpp"
#include "gemm/problem.hpp"
#include "gemm/thresholds.hpp"

namespace checkmat::detail {

/// The checksums of a product: what was predicted from A and B, and what was found in the result.
struct Sums {
  /// A thread compares so many checksums of one row.
  static constexpr int run = 8;
  static constexpr int runs = (Panels::groups + run - 1) / run;

  Panels panels{};
  Levels levels{};
  Strided encoded{};    ///< B·w
  Strided predicted{};  ///< A·(B·w); for 16 bits, followed by A times what the rounding of B·w lost
  Strided found{};      ///< (result − β·old)·w
  Strided norms{};

  [[nodiscard]] CHECKMAT_SHARED explicit operator bool() const { return panels.count > 0; }

  /// Whether the lifts, which were chosen from the inputs, made a column of the result drown the others.
  [[nodiscard]] CHECKMAT_SHARED bool misled(Size batch) const {
    const std::uint32_t* level = levels.of(Levels::result, batch);
    return level[1] > level[0] + Weights<float>::slack;
  }

  /// Whether any of `count` checksums is suspicious, from the one at `first` on, within its panel.
  template <Element T, int Count>
  [[nodiscard]] CHECKMAT_SHARED bool suspicious(Place first, double alpha, const Thresholds& thresholds,
                                                double row_norm) const {
    using S = Scalar<T>;
    const Size last = first.col / Panels::groups * Panels::groups + Panels::groups - 1;
    int passed = 0;
    for (int g = 0; g < Count; ++g) {
      const Place place{first.row, least(first.col + g, last), first.batch};
      double prediction = *predicted.at<S>(place);
      if constexpr (!Real<T>) prediction += *predicted.at<S>({place.row, place.col + panels.sums(), place.batch});
      const double gap = std::fabs(alpha * prediction - *found.at<S>(place));
      const double threshold = thresholds.suspicion(norm<T>(place), row_norm);
      passed += gap <= threshold && threshold <= std::numeric_limits<double>::max() ? 1 : 0;
    }
    return passed < Count;
  }

  /// A few elements can be small by chance, so the whole row of the panel says how large the terms were.
  template <Element T>
  [[nodiscard]] CHECKMAT_SHARED double row_norm(Place place) const {
    const Size first = place.col / Panels::groups * Panels::groups;
    double mean = 0;
    for (int g = 0; g < Panels::groups; ++g)
      mean += norm<T>({place.row, first + g, place.batch}) * (1.0 / Panels::groups);
    return mean;
  }

 private:
  template <Element T>
  [[nodiscard]] CHECKMAT_SHARED double norm(Place place) const {
    return static_cast<Scalar<T>>(*norms.at<Norm<T>>(place));
  }
};

}  // namespace checkmat::detail
