#include "solvers/amg/survey.hpp"

#include <cmath>

namespace checkmat::detail::amg {

bool is_bounded(const Matrix& a, int threads) {
  return all_rows(a.rows, threads, [&](Index i) {
    return std::all_of(a.values.begin() + a.offsets[i], a.values.begin() + a.offsets[i + 1],
                       [](double value) { return std::abs(value) <= largest_entry; });
  });
}

bool is_sorted_by_column(const Matrix& a, int threads) {
  return all_rows(a.rows, threads, [&](Index i) {
    for (Size k = a.offsets[i] + 1; k < a.offsets[i + 1]; ++k) {
      if (a.columns[k - 1] >= a.columns[k]) return false;
    }
    return true;
  });
}

std::optional<Diagonals> usable_diagonal(const Matrix& a, int threads) {
  Diagonals d{.values = Unfilled<double>(a.rows), .scales = Unfilled<double>(a.rows)};
  const auto in_range = [&](Index i) {
    double value = 0;
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) value = a.columns[k] == i ? a.values[k] : value;
    d.values[i] = value;
    d.scales[i] = 1 / std::sqrt(std::max(value, smallest_diagonal));
    return value >= smallest_diagonal && value <= largest_entry;
  };
  const auto moderate = [&](Index i) {
    bool all = true;
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      all = all && std::abs(a.values[k]) * d.scales[i] * d.scales[a.columns[k]] <= 2;
    }
    return all;
  };
  if (!all_rows(a.rows, threads, in_range) || !all_rows(a.rows, threads, moderate)) return std::nullopt;
  return d;
}

}  // namespace checkmat::detail::amg
