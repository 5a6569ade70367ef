#pragma once

// The program that scales the matrix, and predicts the fronts' checksums from it.

#include <cmath>
#include <cstdint>

#include "cholesky/matrix_programs.hpp"

namespace checkmat::detail {

/// 2^e, for e in −1022 to 1023.
[[nodiscard]] CHECKMAT_SHARED double power_of_two(Index e) {
  return from_high_word(static_cast<std::uint32_t>(e + 1023) << 20);
}

/// What scaling has found out about the matrix.
struct Scaling {
  double norm = 0;           ///< ‖A‖∞
  double scaled_norm = 0;    ///< the same, of the scaled matrix
  double asymmetry = 0;      ///< the same, of the scaled A − Aᵀ
  Size indefinite = no_row;  ///< a column whose diagonal is not positive, or is dwarfed by another entry
  Size lowest = 0;           ///< of the exponents, and 0
  Size highest = 0;
  Digest exponents = 0;
  Digest values = 0;  ///< as they were read, or after that

  CHECKMAT_SHARED void merge(const Scaling& other) {
    norm = greatest(norm, other.norm);
    scaled_norm = greatest(scaled_norm, other.scaled_norm);
    asymmetry = greatest(asymmetry, other.asymmetry);
    indefinite = least(indefinite, other.indefinite);
    lowest = least(lowest, other.lowest);
    highest = greatest(highest, other.highest);
    exponents += other.exponents;
    values += other.values;
  }
};

/// Finds the powers of two that bring the diagonal into [1, 4), and predicts each column's share of wᵀ·A·w.
/// It reads the matrix by rows, and so shares no table with the fronts' assembly.
template <Real T>
struct ScaleMatrix {
  using Result = Scaling;

  PatternTables pattern;
  MatrixValues<T> values;
  Index value_count;
  Index* exponents;
  double* predictions;  ///< null if nothing is checked
  bool inexact;         ///< whether any entry is unlike its mirror image

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Scaling result;
    team.for_each(pattern.rows, [&](Size row) {
      const auto i = static_cast<Index>(row);
      const double diagonal = values.at(pattern.source(pattern.find(i, i)));
      const Index p = pattern.position[i];
      const Index exponent = diagonal > 0 && is_finite(diagonal) ? -(std::ilogb(diagonal) >> 1) : 0;
      exponents[p] = exponent;
      result.merge({.indefinite = diagonal > 0 ? no_row : p,
                    .lowest = exponent,
                    .highest = exponent,
                    .exponents = Key{p}.of(exponent)});
    });
    team.sync();
    if (inexact) {
      team.for_each(pattern.rows, [&](Size i) { result.merge({.asymmetry = asymmetry(i)}); });
      team.sync();  // it reads the values of other rows, which must be digested afterwards
    }
    team.for_each(pattern.rows, [&](Size i) { result.merge(predictions ? weigh(i) : measure(i)); });
    if (predictions != nullptr && !pattern.in_order())
      result.values = digest_share(team, values.given, value_count);
    return team.reduce(result);
  }

 private:
  [[nodiscard]] CHECKMAT_SHARED Scaling measure(Size i) const {
    Scaling row;
    for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e)
      row.norm += std::fabs(values.at(pattern.source(e)));
    return row;
  }

  [[nodiscard]] CHECKMAT_SHARED double asymmetry(Size i) const {
    const double scale = power_of_two(exponents[pattern.position[i]]);
    double sum = 0;
    for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e) {
      sum += std::fabs(values.at(pattern.source(e)) - values.at(pattern.mirrors[e])) * scale *
             power_of_two(exponents[pattern.position[pattern.columns[e]]]);
    }
    return sum;
  }

  /// Some entries of a row. Each takes three loads in a row, so those of several go together.
  struct Burst {
    static constexpr int size = 7;

    Index position[size];  ///< of its column
    Index exponent[size];
    double value[size];
  };

  /// The last entry stands in for any beyond it.
  [[nodiscard]] CHECKMAT_SHARED Burst read(Size first, Index last) const {
    const auto entry = [&](int k) { return static_cast<Index>(least<Size>(first + k, last)); };
    Burst burst;
    for (int k = 0; k < Burst::size; ++k) burst.position[k] = pattern.position[pattern.columns[entry(k)]];
    if (pattern.in_order()) {
      for (int k = 0; k < Burst::size; ++k) burst.value[k] = values.given[entry(k)];
    } else {
      for (int k = 0; k < Burst::size; ++k) burst.value[k] = values.at(pattern.sources[entry(k)]);
    }
    for (int k = 0; k < Burst::size; ++k) burst.exponent[k] = exponents[burst.position[k]];
    return burst;
  }

  [[nodiscard]] CHECKMAT_SHARED Scaling weigh(Size i) const {
    Scaling row;
    const Index p = pattern.position[i];
    const double scale = power_of_two(exponents[p]);
    double sum = 0;
    const Index last = pattern.offsets[i + 1] - 1;
    CHECKMAT_NO_UNROLL
    for (Size first = pattern.offsets[i]; first <= last; first += Burst::size) {
      const Burst burst = read(first, last);
      CHECKMAT_UNROLL
      for (int k = 0; k < Burst::size; ++k) {
        if (first + k > last) break;
        const Index q = burst.position[k];
        const double scaled = burst.value[k] * scale * power_of_two(burst.exponent[k]);
        if (pattern.in_order()) row.values += Key{first + k}.of(static_cast<T>(burst.value[k]));
        row.norm += std::fabs(burst.value[k]);
        row.scaled_norm += std::fabs(scaled);
        if (std::fabs(scaled) > 8) row.indefinite = least<Size>(row.indefinite, greatest(p, q));
        if (q >= p) sum = multiply_add(q == p ? scaled : 2 * scaled, front_weight(q), sum);
      }
    }
    predictions[p] = sum * front_weight(p);
    return row;
  }
};

}  // namespace checkmat::detail
