#include "solvers/amg/strength.hpp"

#include <cmath>

namespace checkmat::detail::amg {
namespace {

/// Both as given and scaled to a unit diagonal, since a hub's leaf has a small scaled row and yet follows it.
bool is_dominated(const Matrix& a, const Diagonals& diagonal, Index i) {
  constexpr double share = 0.2;
  const double scale = diagonal.scales[i];
  double sum = 0;
  for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
    const Index j = a.columns[k];
    if (j != i) sum += std::abs(a.values[k]) * std::max(scale, diagonal.scales[j]);
  }
  return sum * scale <= share;
}

}  // namespace

Unfilled<std::uint8_t> live_nodes(const Matrix& a, const Diagonals& diagonal, std::span<const Index> starts,
                                  int threads) {
  Unfilled<std::uint8_t> live(starts.size() - 1);
  for_rows(static_cast<Index>(live.size()), threads, [&](Index node) {
    Index i = starts[node];
    while (i < starts[node + 1] && is_dominated(a, diagonal, i)) ++i;
    live[node] = i < starts[node + 1] ? 1 : 0;
  });
  return live;
}

Matrix condensed(const Matrix& a, const Diagonals& diagonal, std::span<const Index> starts, int threads) {
  const auto nodes = static_cast<Index>(starts.size() - 1);
  Unfilled<Index> node_of(a.rows);
  for_rows(nodes, threads, [&](Index node) {
    std::fill(node_of.begin() + starts[node], node_of.begin() + starts[node + 1], node);
  });
  Matrix norms = build_rows(nodes, nodes, threads, [&](Index node, RowAccumulator& row) {
    for (Index i = starts[node]; i < starts[node + 1]; ++i) {
      for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        const double scaled = a.values[k] * diagonal.scales[i] * diagonal.scales[a.columns[k]];
        row.add(node_of[a.columns[k]], scaled * scaled);
      }
    }
  });
  for_rows(nodes, threads, [&](Index node) {
    for (Size k = norms.offsets[node]; k < norms.offsets[node + 1]; ++k) {
      norms.values[k] = std::sqrt(norms.values[k]);
    }
  });
  return norms;
}

Unfilled<Grade> grade_entries(const Matrix& a, std::span<const double> scales, std::span<const double> mode,
                              std::span<const std::uint8_t> live, double threshold, int threads) {
  const auto strength = [&](Index i, Size k) {
    const Index j = a.columns[k];
    const double scaled = j == i ? 0 : a.values[k] * (scales[i] * scales[j]);
    if (mode.empty()) return std::abs(scaled);
    return (mode[i] < 0) == (mode[j] < 0) ? -scaled : scaled;
  };
  Unfilled<double> peaks(a.rows);
  for_rows(a.rows, threads, [&](Index i) {
    double peak = 0;
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) peak = std::max(peak, strength(i, k));
    peaks[i] = peak;
  });
  Unfilled<Grade> grades(a.values.size());
  for_rows(a.rows, threads, [&](Index i) {
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      const Index j = a.columns[k];
      const double s = strength(i, k);
      int grade = 0;
      if (live[i] != 0 && live[j] != 0 && s > 0 && s >= threshold * peaks[i]) {
        grade = static_cast<int>(1.4 + 126 * (s / peaks[i])) + (s >= threshold * peaks[j] ? mutual : 0);
      }
      grades[k] = static_cast<Grade>(grade);
    }
  });
  return grades;
}

}  // namespace checkmat::detail::amg
