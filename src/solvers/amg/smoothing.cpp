#include "solvers/amg/smoothing.hpp"

#include <cmath>

namespace checkmat::detail::amg {
namespace {

bool is_aggregated(const Matrix& t, Index i) { return t.offsets[i] < t.offsets[i + 1]; }

/// aᵢᵢ + Σ aᵢⱼ·bⱼ/bᵢ over the weak entries, kept near aᵢᵢ. T makes 0 of bⱼ on a row that is left out.
double lumped_diagonal(const JacobiStep& step, double diagonal, const Modes& modes, const Matrix& t,
                       Index i) {
  if (step.grades.empty() || modes.values[i] == 0) return diagonal;
  const Matrix& a = *step.a;
  double weak = 0;
  for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
    const Index j = a.columns[k];
    if (j != i && !step.keeps(i, k) && is_aggregated(t, j)) weak += a.values[k] * modes.values[j];
  }
  const double lumped = diagonal + weak / modes.values[i];
  return is_finite(lumped) ? std::clamp(lumped, diagonal / 1024, diagonal * 4) : diagonal;
}

bool is_hub(const JacobiStep& step, const Matrix& t, Index i, RowAccumulator& reached) {
  constexpr Size most_aggregates = 32;
  const Matrix& a = *step.a;
  if (a.offsets[i + 1] - a.offsets[i] <= most_aggregates) return false;
  for (Size k = a.offsets[i]; k < a.offsets[i + 1] && reached.size() <= most_aggregates; ++k) {
    const Index j = a.columns[k];
    if (step.keeps(i, k) && is_aggregated(t, j)) reached.add(t.columns[t.offsets[j]], 0);
  }
  const bool hub = reached.size() > most_aggregates;
  reached.drain([](Index, double) {});
  return hub;
}

double scaled_row_norm(const JacobiStep& step, std::span<const double> scales, Index i) {
  const Matrix& a = *step.a;
  double sum = 0;
  for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
    if (step.keeps(i, k)) sum += std::abs(a.values[k]) * scales[a.columns[k]];
  }
  return step.diagonal[i] + sum / scales[i];
}

}  // namespace

JacobiStep jacobi_step(const Matrix& a, const Diagonals& diagonal, std::span<const Grade> grades,
                       const Modes& modes, const Matrix& t, int threads) {
  // D overestimates, so this is above the usual 4/3. It is no simple fraction, since an eigenvalue 1/ω of a
  // small block of integers would cost P its rank.
  constexpr double omega = 1.53;
  JacobiStep step{.a = &a,
                  .grades = modes.count == 1 ? grades : std::span<const Grade>{},
                  .diagonal = Unfilled<double>(a.rows),
                  .damping = Unfilled<double>(a.rows)};
  for_ranges(a.rows, threads, [&](Index begin, Index end, int) {
    RowAccumulator reached;
    for (Index i = begin; i < end; ++i) {
      step.diagonal[i] = lumped_diagonal(step, diagonal.values[i], modes, t, i);
      const bool stays = !is_aggregated(t, i) || is_hub(step, t, i, reached);
      step.damping[i] = stays ? 0 : omega / scaled_row_norm(step, diagonal.scales, i);
    }
  });
  return step;
}

Matrix smoothed(const JacobiStep& step, const Matrix& t, int threads) {
  return build_rows(t.rows, t.cols, threads, [&](Index i, RowAccumulator& row) {
    step.for_row(i, [&](Index j, double value) { add_row(row, value, t, j); });
  });
}

}  // namespace checkmat::detail::amg
