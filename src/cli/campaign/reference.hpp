#pragma once

// The judge's arithmetic: plain loops in long double, which share nothing with the library's kernels.

#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <checkmat/formats/csr.hpp>

namespace checkmat::cli {

struct RowSums {
  long double product = 0;     ///< Σ a_ij x_j
  long double magnitudes = 0;  ///< s_i = Σ |a_ij x_j|
  long double weights = 0;     ///< d_i = Σ |a_ij|
};

template <Real T, Real X>
[[nodiscard]] RowSums sum_row(const CsrMatrix<T>& a, std::size_t row, const std::vector<X>& x) {
  RowSums sums;
  for (auto k = static_cast<std::size_t>(a.offsets[row]); std::cmp_less(k, a.offsets[row + 1]); ++k) {
    const long double value = a.values[k];
    const long double term = value * x[static_cast<std::size_t>(a.columns[k])];
    sums.product += term;
    sums.magnitudes += std::abs(term);
    sums.weights += std::abs(value);
  }
  return sums;
}

struct Residual {
  long double norm = 0;      ///< ‖b − Ax‖
  long double rounding = 0;  ///< u ‖|b| + |A||x|‖, by which an evaluation in FP64 may miss it
};

template <Real T>
[[nodiscard]] Residual residual(const CsrMatrix<T>& a, const std::vector<T>& x, const std::vector<T>& b) {
  long double squares = 0;
  long double magnitudes = 0;
  for (std::size_t i = 0; i < b.size(); ++i) {
    const RowSums row = sum_row(a, i, x);
    squares += (b[i] - row.product) * (b[i] - row.product);
    magnitudes += (std::abs(b[i]) + row.magnitudes) * (std::abs(b[i]) + row.magnitudes);
  }
  return {.norm = std::sqrt(squares), .rounding = 0x1p-53L * std::sqrt(magnitudes)};
}

}  // namespace checkmat::cli
