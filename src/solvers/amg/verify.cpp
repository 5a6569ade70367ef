#include "solvers/amg/verify.hpp"

#include <cmath>

#include <checkmat/check/detail/digest.hpp>

namespace checkmat::detail::amg {
namespace {

bool is_well_formed(const Matrix& a, Index rows, Index cols, int threads) {
  const Size entries = std::ssize(a.values);
  if (a.rows != rows || a.cols != cols || a.offsets.front() != 0 || a.offsets.back() != entries) return false;
  return all_rows(rows, threads, [&](Index i) {
    if (a.offsets[i] < 0 || a.offsets[i] > a.offsets[i + 1] || a.offsets[i + 1] > entries) return false;
    Index previous = -1;
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; previous = a.columns[k++]) {
      if (a.columns[k] <= previous) return false;
    }
    return previous < cols;
  });
}

Digest entry_digest(Index i, Index j, double value) {
  return scramble(to_bits(value) + static_cast<Digest>((Size{i} << 32) + j + 1) * 0x9E3779B97F4A7C15ULL);
}

Digest mirror_digest(Index i, Index j, double value) { return entry_digest(j, i, value); }

/// Σ term(i, j, aᵢⱼ), modulo 2⁶⁴.
template <std::invocable<Index, Index, double> Term>
Digest sum_digests(const Matrix& a, int threads, const Term& term) {
  std::atomic<Digest> total = 0;
  for_ranges(a.rows, threads, [&](Index begin, Index end, int) {
    Digest sum = 0;
    for (Index i = begin; i < end; ++i) {
      for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) sum += term(i, a.columns[k], a.values[k]);
    }
    total += sum;
  });
  return total;
}

Size longest_row(const Matrix& a, int threads) {
  Size longest = 0;
#pragma omp parallel for reduction(max : longest) num_threads(threads)
  for (Index i = 0; i < a.rows; ++i) longest = std::max(longest, a.offsets[i + 1] - a.offsets[i]);
  return longest;
}

/// An element of M·w, and of |M|·|w|.
struct Weighed {
  double value;
  double magnitude;

  void add(double factor, const Weighed& x) {
    value += factor * x.value;
    magnitude += std::abs(factor) * x.magnitude;
  }
};

/// ±[1, 2) times the scales, if there are any. Those make all columns of a row count alike.
Unfilled<Weighed> random_weights(Index count, std::span<const double> scales, int threads) {
  Unfilled<Weighed> w(count);
  for_rows(count, threads, [&](Index j) {
    const std::uint64_t bits = scramble(static_cast<std::uint64_t>(j) + 0x9E3779B97F4A7C15ULL);
    const double size = (1 + static_cast<double>(bits >> 12) * 0x1p-52) * (scales.empty() ? 1 : scales[j]);
    w[j] = {.value = bits % 2 == 0 ? size : -size, .magnitude = size};
  });
  return w;
}

Weighed weigh_row(const Matrix& a, Index i, std::span<const Weighed> x) {
  Weighed sum{};
  for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) sum.add(a.values[k], x[a.columns[k]]);
  return sum;
}

Unfilled<Weighed> weigh_rows(const Matrix& a, std::span<const Weighed> x, int threads) {
  Unfilled<Weighed> y(a.rows);
  for_rows(a.rows, threads, [&](Index i) { y[i] = weigh_row(a, i, x); });
  return y;
}

/// If a term meets at most n roundings on its two ways together, they differ by at most γₙ·magnitude, and
/// 2·n·u covers γₙ and the rounding of the bound. `unit` is the row's natural size, whose share exceeds all
/// that underflow can cost. The bound owes nothing to the suspect's values, and NaN fails.
bool is_within_rounding(double suspect, const Weighed& expected, Size roundings, double unit) {
  const double share = 2 * static_cast<double>(roundings + 8) * unit_roundoff<double>;
  return std::abs(suspect - expected.value) <= share * (expected.magnitude + unit);
}

Size row_length(const Matrix& a, Index i) { return a.offsets[i + 1] - a.offsets[i]; }

}  // namespace

bool is_symmetric(const Matrix& a, int threads) {
  return sum_digests(a, threads, [](Index i, Index j, double value) -> Digest {
           if (i == j || value == 0) return 0;
           return i < j ? entry_digest(i, j, value) : -mirror_digest(i, j, value);
         }) == 0;
}

bool is_transpose(const Matrix& suspect, const Matrix& a, int threads) {
  return is_well_formed(suspect, a.cols, a.rows, threads) &&
         sum_digests(suspect, threads, mirror_digest) == sum_digests(a, threads, entry_digest);
}

bool is_copy(const Matrix& suspect, const Matrix& a, int threads) {
  return is_well_formed(suspect, a.rows, a.cols, threads) && is_well_formed(a, a.rows, a.cols, threads) &&
         sum_digests(suspect, threads, entry_digest) == sum_digests(a, threads, entry_digest);
}

bool is_mean(const Matrix& suspect, std::initializer_list<const Matrix*> terms, int threads) {
  const Index rows = (*terms.begin())->rows;
  if (!is_well_formed(suspect, rows, rows, threads)) return false;
  const auto w = random_weights(rows, {}, threads);
  return all_rows(rows, threads, [&](Index i) {
    Weighed expected{};
    Size entries = 0;
    for (const Matrix* term : terms) {
      expected.add(1 / static_cast<double>(terms.size()), weigh_row(*term, i, w));
      entries += row_length(*term, i);
    }
    return is_within_rounding(weigh_row(suspect, i, w).value, expected, 3 * entries, smallest_diagonal);
  });
}

bool is_smoothed(const Matrix& suspect, const JacobiStep& step, const Matrix& t, const Diagonals& fine,
                 const Diagonals& coarse, int threads) {
  if (!is_well_formed(suspect, t.rows, t.cols, threads)) return false;
  const Matrix& a = *step.a;
  const auto w = random_weights(t.cols, coarse.scales, threads);
  const auto tw = weigh_rows(t, w, threads);
  const Size width = longest_row(t, threads);
  return all_rows(t.rows, threads, [&](Index i) {
    Weighed ftw{};
    ftw.add(step.diagonal[i], tw[i]);
    for (Size k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
      if (step.keeps(i, k)) ftw.add(a.values[k], tw[a.columns[k]]);
    }
    Weighed expected = tw[i];
    expected.add(-step.damping[i], ftw);
    const Size roundings = (step.damping[i] == 0 ? 0 : 2 * row_length(a, i)) + width + row_length(suspect, i);
    return is_within_rounding(weigh_row(suspect, i, w).value, expected, roundings, fine.scales[i]);
  });
}

bool is_galerkin(const Matrix& suspect, const Matrix& r, const Matrix& a, const Matrix& p,
                 const Diagonals& coarse, int threads) {
  if (!is_well_formed(suspect, r.rows, r.rows, threads) || !is_symmetric(suspect, threads)) return false;
  const auto w = random_weights(r.rows, coarse.scales, threads);
  const auto apw = weigh_rows(a, weigh_rows(p, w, threads), threads);
  // Entry (i, j) is a sum over row i of R inside one over row j, or the other way round.
  const Size inner = longest_row(r, threads) + longest_row(a, threads) + longest_row(p, threads);
  return all_rows(r.rows, threads, [&](Index i) {
    const Size roundings = inner + 2 * row_length(r, i) + row_length(suspect, i);
    return is_within_rounding(weigh_row(suspect, i, w).value, weigh_row(r, i, apw), roundings,
                              1 / coarse.scales[i]);
  });
}

}  // namespace checkmat::detail::amg
