#pragma once

// Settles a suspicion by evidence: each row is formed again by an independent, more accurate kernel, and
// judged against a rigorous bound on its rounding.

#include <cmath>

#include <checkmat/check/detail/checksum.hpp>
#include <checkmat/check/detail/finding.hpp>
#include <checkmat/core/detail/team.hpp>
#include <checkmat/ops/detail/row_fold.hpp>

namespace checkmat::detail {

/// A row of A·x in twice the precision of a double.
struct AccurateRow {
  CompensatedSum sum;
  double magnitude = 0;  ///< Σ |aᵢⱼxⱼ|
  double length = 0;

  CHECKMAT_SHARED void merge(const AccurateRow& other) {
    sum.add(1, other.sum.high);
    sum.low += other.sum.low;
    magnitude += other.magnitude;
    length += other.length;
  }
};

/// A RowFold that gives each AccurateRow. A null x stands for zeros.
template <Real T>
CHECKMAT_SHARED auto accurate_rows(Team auto& team, const SparseLayout<T>& a, const T* x) {
  return fold_rows<AccurateRow>(team, a, [x](AccurateRow& row, Size, Index column, T value) {
    const double left = value;
    const double right = x == nullptr ? T{0} : x[column];
    row.sum.add(left, right);
    row.magnitude += std::fabs(left * right);
    row.length += 1;
  });
}

/// The rows that were wrong, and those that cannot be judged.
struct AuditResult {
  Size wrong = 0;
  Size unverifiable = 0;  ///< their inputs are not finite, or may overflow
  Size first_row = no_row;
  double gap = 0;  ///< of the first wrong row
  double threshold = 0;

  /// Judges `computed` as α·(A·x)ᵢ + addend, and returns whether it is wrong. `addend_size` is the sum of the
  /// magnitudes that went into the addend.
  template <Real T>
  CHECKMAT_SHARED bool judge(Size row, T computed, const AccurateRow& exact, double alpha = 1,
                             double addend = 0, double addend_size = 0) {
    constexpr double u = unit_roundoff<T>;
    const double tiny = exact.length == 0 && addend_size == 0 ? 0 : smallest_subnormal<T>;
    const double scale = std::fabs(alpha);
    const double relative = least(2 * u * (exact.length + 8), detection_floor<T> / 2);
    const double allowed =
        relative * scale * exact.magnitude + 4 * u * addend_size + (scale * exact.length + 4) * tiny;
    const double error = std::fabs(static_cast<double>(computed) - (alpha * exact.sum.value() + addend));
    if (error <= allowed && is_finite(allowed)) return false;
    if (!(greatest(scale, 1.0) * exact.magnitude + addend_size <= safe_maximum<T>) || !is_finite(alpha)) {
      ++unverifiable;
      return false;
    }
    ++wrong;
    if (row < first_row) {
      first_row = row;
      gap = error;
      threshold = allowed;
    }
    return true;
  }

  /// The result of the whole team.
  CHECKMAT_SHARED AuditResult across(Team auto& team) const {
    const Counts counts = team.reduce(Counts{wrong, unverifiable, first_row});
    if (counts.wrong == 0) return {.unverifiable = counts.unverifiable};
    const Sizes sizes = team.reduce(first_row == counts.first_row ? Sizes{gap, threshold} : Sizes{});
    return {counts.wrong, counts.unverifiable, counts.first_row, sizes.gap, sizes.threshold};
  }

  [[nodiscard]] CHECKMAT_SHARED Finding finding() const {
    if (wrong == 0) return {};
    return {.evidence = Evidence::wrong_rows, .place = first_row, .gap = gap, .threshold = threshold};
  }

 private:
  struct Counts {
    Size wrong = 0;
    Size unverifiable = 0;
    Size first_row = no_row;

    CHECKMAT_SHARED void merge(const Counts& other) {
      wrong += other.wrong;
      unverifiable += other.unverifiable;
      first_row = least(first_row, other.first_row);
    }
  };

  struct Sizes {
    double gap = 0;
    double threshold = 0;

    CHECKMAT_SHARED void merge(const Sizes& other) {
      gap += other.gap;
      threshold += other.threshold;
    }
  };
};

/// Judges every row of y as A·x.
template <Real T>
struct Audit {
  using Result = AuditResult;

  SparseLayout<T> a;
  const T* x;
  const T* y;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    AuditResult result;
    const auto exact = accurate_rows(team, a, x);
    team.for_each(a.rows, [&](Size row) { result.judge(row, y[row], exact(row)); });
    return result.across(team);
  }
};

}  // namespace checkmat::detail
