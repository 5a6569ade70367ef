#pragma once

// A symmetry test in O(nnz) for any order of entries: the plan holds c = Aᵀw, which must equal A·w.

#include <cmath>
#include <cstddef>
#include <sstream>
#include <string>

#include <checkmat/ops/detail/stored_matrix.hpp>

namespace checkmat::detail {

/// Mirror entries may differ by about this share of their smaller row, as assembly and short decimals make
/// them.
template <Real T>
inline constexpr double symmetry_tolerance = sizeof(T) == 8 ? 1e-8 : 1e-5;

/// Why a matrix with this entry and this mirror is refused.
template <Real T>
[[nodiscard]] std::string asymmetry(Size i, Size j, double entry, double mirror) {
  std::ostringstream cause;
  cause.precision(sizeof(T) == 8 ? 15 : 7);
  cause << "is not symmetric: entry (" << i << ", " << j << ") is " << entry << " and entry (" << j << ", "
        << i << ") is " << mirror << ", counting from 0";
  if (entry == 0 || mirror == 0) cause << "; both triangles must be stored";
  return cause.str();
}

/// Finds the first row that differs from its column.
template <Real T>
struct CompareWithTranspose {
  struct Result {
    Size row = no_row;
    CHECKMAT_SHARED void merge(const Result& other) { row = least(row, other.row); }
  };

  EncodedMatrix<T> a;
  const double* weights;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Terms {
      double sum = 0;
      double magnitude = 0;

      CHECKMAT_SHARED void merge(const Terms& other) {
        sum += other.sum;
        magnitude += other.magnitude;
      }
    };
    const auto rows = fold_rows<Terms>(team, a.layout, [&](Terms& terms, Size, Index j, T value) {
      // An entry opposite an empty row meets that row's huge weight, and may overflow.
      const double term = static_cast<double>(value) * least(greatest(weights[j], -0x1p1000), 0x1p1000);
      terms.merge({term, std::fabs(term)});
    });
    Result result;
    team.for_each(a.layout.rows, [&](Size row) {
      const auto [sum, magnitude] = rows(row);
      const double gap = std::fabs(sum - static_cast<double>(a.column_sums[row]));
      if (!(gap <= symmetry_tolerance<T> * least(magnitude, 0x1p40) + smallest_subnormal<T>))
        result.merge({row});
    });
    return team.reduce(result);
  }
};

/// Spreads one row and the column of the same number into dense vectors.
template <Real T>
struct GatherCross {
  using Result = Nothing;

  SparseLayout<T> a;
  Index index;
  double* row;  ///< zero on entry
  double* column;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    team.for_each(a.rows, [&](Size i) {
      column[i] = 0;
      a.for_each_entry(i, [&](Index j, T value) {
        if (j == index) column[i] += static_cast<double>(value);
        if (i == index) row[j] += static_cast<double>(value);
      });
    });
    return {};
  }
};

/// Throws InvalidArgument, naming an entry, unless the matrix is symmetric. A matrix that is damaged or not
/// finite is let through, since the solve then says so; the result is false if it was too damaged to be
/// tested. A block of a larger matrix starts at `first_row`.
template <Backend B, Real T>
[[nodiscard]] bool require_symmetric(StoredMatrix<B, T>& matrix, Size first_row = 0) {
  const Index n = matrix.layout().rows;
  Crew<B>& crew = matrix.crew();
  auto weights = allocate<double>(crew.context(), n);
  // A sweep does not read all of the tails' tables, so its digest does not vouch for them.
  if (matrix.layout().tails.count > 0) {
    if (const Finding damage = matrix.scrub()) crew.settings().announce("scrub", damage);
  }
  if (matrix.weigh(weights) != crew.fetch(matrix.encoded().digest)) return false;
  const Size i = crew.run(CompareWithTranspose<T>{matrix.encoded(), weights.data()}).row;
  if (i == no_row) return true;

  auto cross = allocate<double>(crew.context(), 2 * Size{n});
  crew.runtime().zero(cross.data(), cross.size_bytes());
  crew.run(GatherCross<T>{matrix.layout(), static_cast<Index>(i), cross.data(), cross.data() + n});
  const auto entries = download(crew.context(), cross);
  const auto weight = download(crew.context(), weights);

  const double* row = entries.data();
  const double* column = row + n;
  Index worst = -1;
  double worst_gap = 0;
  for (Index j = 0; j < n; ++j) {
    const double gap = std::fabs(row[j] - column[j]);
    const double weighted = gap * std::fabs(weight[static_cast<std::size_t>(j)]);
    if (gap > symmetry_tolerance<T> / 2 * std::fabs(row[j]) && weighted > worst_gap) {
      worst = j;
      worst_gap = weighted;
    }
  }
  if (worst < 0) return true;
  throw InvalidArgument{"matrix", asymmetry<T>(first_row + i, first_row + worst, row[worst], column[worst])};
}

}  // namespace checkmat::detail
