#include "solvers/amg/galerkin.hpp"

#include <utility>

namespace checkmat::detail::amg {
namespace {

/// L + Lᵀ, with the diagonal once.
Matrix mirrored(const Matrix& lower, int threads) {
  const Matrix upper = transposed(lower, threads);
  const auto beyond_diagonal = [&](Index i) {
    const Size k = upper.offsets[i];
    return k < upper.offsets[i + 1] && upper.columns[k] == i ? k + 1 : k;
  };
  std::vector<Size> lengths = long_vector<Size>(Size{lower.rows} + 1, threads);
  for_rows(lower.rows, threads, [&](Index i) {
    lengths[i + 1] = lower.offsets[i + 1] - lower.offsets[i] + upper.offsets[i + 1] - beyond_diagonal(i);
  });
  Matrix full = with_lengths(lower.rows, std::move(lengths), threads);
  for_rows(lower.rows, threads, [&](Index i) {
    Size at = full.offsets[i];
    const auto append = [&](const Matrix& part, Size begin) {
      for (Size k = begin; k < part.offsets[i + 1]; ++k, ++at) {
        full.columns[at] = part.columns[k];
        full.values[at] = part.values[k];
      }
    };
    append(lower, lower.offsets[i]);
    append(upper, beyond_diagonal(i));
  });
  return full;
}

}  // namespace

// A row of R·A lives only until it has met P, so the largest matrix of the set-up is never stored.
std::optional<Matrix> galerkin(const Matrix& r, const Matrix& a, const Matrix& p, Size limit, int threads) {
  const auto sum = [&](Index i, RowAccumulator& row, RowAccumulator& ra) {
    for (Size k = r.offsets[i]; k < r.offsets[i + 1]; ++k) add_row(ra, r.values[k], a, r.columns[k]);
    ra.drain([&](Index j, double value) {
      for (Size k = p.offsets[j]; k < p.offsets[j + 1] && p.columns[k] <= i; ++k) {
        row.add(p.columns[k], value * p.values[k]);
      }
    });
  };
  const std::optional<Matrix> lower = build_within(limit, r.rows, r.rows, threads, sum);
  if (!lower) return std::nullopt;
  return mirrored(*lower, threads);
}

}  // namespace checkmat::detail::amg
