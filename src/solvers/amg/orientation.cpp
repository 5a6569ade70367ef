#include "solvers/amg/orientation.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "solvers/amg/strength.hpp"

namespace checkmat::detail::amg {
namespace {

/// Disjoint sets, in which each member knows whether its sign is its parent's or the opposite.
class SignedForest {
 public:
  explicit SignedForest(Index size) : parents_(size), flipped_(size) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  /// Does nothing if the two are in one set already.
  void link(Index i, Index j, bool opposite) {
    const auto [first, first_flipped] = root(i);
    const auto [second, second_flipped] = root(j);
    if (first == second) return;
    parents_[std::max(first, second)] = std::min(first, second);
    flipped_[std::max(first, second)] = (first_flipped != second_flipped) != opposite;
  }

  /// The root, and whether the sign of i is the opposite of it. Halves the path.
  std::pair<Index, bool> root(Index i) {
    bool flipped = false;
    for (; parents_[i] != i; i = parents_[i]) {
      flipped_[i] = flipped_[i] != flipped_[parents_[i]];
      parents_[i] = parents_[parents_[i]];
      flipped = flipped != flipped_[i];
    }
    return {i, flipped};
  }

 private:
  std::vector<Index> parents_;
  std::vector<bool> flipped_;
};

Size rows_led_by_a_positive_entry(const Matrix& a, const Diagonals& diagonal, int threads) {
  Size count = 0;
#pragma omp parallel for reduction(+ : count) num_threads(threads)
  for (Index i = 0; i < a.rows; ++i) {
    double lowest = 0;
    double highest = 0;
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const double scaled = a.columns[k] == i ? 0 : a.values[k] * diagonal.scales[a.columns[k]];
      lowest = std::min(lowest, scaled);
      highest = std::max(highest, scaled);
    }
    count += highest > -lowest ? 1 : 0;
  }
  return count;
}

/// Kruskal's method, with the grades in four classes.
std::vector<double> forest_signs(const Matrix& a, std::span<const Grade> grades) {
  SignedForest forest{a.rows};
  for (const int grade_class : {3, 2, 1, 0}) {
    for (Index i = 0; i < a.rows; ++i) {
      for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        if (grades[k] == 0 || grades[k] % mutual / 32 != grade_class) continue;
        forest.link(i, a.columns[k], a.values[k] > 0);
      }
    }
  }
  std::vector<double> signs(a.rows);
  for (Index i = 0; i < a.rows; ++i) signs[i] = forest.root(i).second ? -1 : 1;
  return signs;
}

/// Σᵢ min(|(A·b)ᵢ|/aᵢᵢ, 2), in which a few odd rows count for little.
double roughness(const Matrix& a, const Diagonals& diagonal, std::span<const double> b, int threads) {
  Unfilled<double> shares(a.rows);
  for_rows(a.rows, threads, [&](Index i) {
    double sum = 0;
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) sum += a.values[k] * b[a.columns[k]];
    shares[i] = std::min(std::abs(sum) / diagonal.values[i], 2.0);
  });
  return std::accumulate(shares.begin(), shares.end(), 0.0);
}

}  // namespace

void orient(const Matrix& a, const Diagonals& diagonal, std::span<double> mode, int threads) {
  if (rows_led_by_a_positive_entry(a, diagonal, threads) <= a.rows / 16) return;
  const std::vector<std::uint8_t> live(a.rows, 1);
  const std::vector<double> signs = forest_signs(a, grade_entries(a, diagonal.scales, {}, live, 0, threads));
  if (roughness(a, diagonal, signs, threads) < roughness(a, diagonal, mode, threads) / 2) {
    std::ranges::copy(signs, mode.begin());
  }
}

}  // namespace checkmat::detail::amg
