#pragma once

// The programs before and after a factorisation's fronts.

#include <cmath>
#include <cstdint>

#include <checkmat/solvers/detail/symmetry.hpp>

#include "cholesky/front_check.hpp"
#include "cholesky/tables.hpp"

namespace checkmat::detail {

/// 2^e, for e in −1022 to 1023.
[[nodiscard]] CHECKMAT_SHARED double power_of_two(Index e) {
  return from_high_word(static_cast<std::uint32_t>(e + 1023) << 20);
}

/// This thread's share of an array's digest.
template <Word U>
[[nodiscard]] CHECKMAT_SHARED Digest digest_share(Team auto& team, const U* array, Index length) {
  DigestTally tally;
  team.stream(
      length, tally, [&](Index i) { return array[i]; },
      [](DigestTally& sum, Index i, U word) { sum.digest += Key{i}.of(word); });
  return tally.digest;
}

/// The digests of the tables and of two arrays of values, either of which may be null.
template <Real T>
struct DigestValues {
  struct Result {
    Digest table_damage = 0;
    Digest first = 0;
    Digest second = 0;

    CHECKMAT_SHARED void merge(const Result& other) {
      first += other.first;
      second += other.second;
      table_damage |= other.table_damage;
    }
  };

  TableSeal seal;
  const T* first;
  const T* second;
  Index length;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result result{.table_damage = seal.damage(team)};
    if (first != nullptr) result.first = digest_share(team, first, length);
    if (second != nullptr) result.second = digest_share(team, second, length);
    return team.reduce(result);
  }
};

/// Looks at new values, and changes nothing.
template <Real T>
struct SurveyValues {
  /// The first entries of the pattern that are so.
  struct Flaws {
    Size not_finite = no_row;
    Size unsymmetric = no_row;
    Size inexact = no_row;  ///< unlike its mirror image, however slightly

    bool operator==(const Flaws&) const = default;
    CHECKMAT_SHARED void merge(const Flaws& other) {
      not_finite = least(not_finite, other.not_finite);
      unsymmetric = least(unsymmetric, other.unsymmetric);
      inexact = least(inexact, other.inexact);
    }
  };

  struct Result {
    typename DigestValues<T>::Result digests;
    Flaws flaws;
  };

  DigestValues<T> digests;
  PatternTables pattern;
  MatrixValues<T> values;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Pair {
      double value;
      double mirror;
    };
    Result result{digests(team), {}};
    if (result.digests.table_damage != 0) return result;
    team.stream(
        pattern.entries, result.flaws,
        [&](Index e) {
          const double value = values.at(pattern.sources[e]);
          return Pair{value, pattern.mirrors == nullptr ? value : values.at(pattern.mirrors[e])};
        },
        [&](Flaws& flaws, Index e, Pair pair) {
          if (!is_finite(static_cast<T>(pair.value))) flaws.merge({.not_finite = e});
          if (pair.value != pair.mirror)
            flaws.merge({.unsymmetric = tolerates(e, pair.value, pair.mirror) ? no_row : e, .inexact = e});
        });
    result.flaws = team.reduce(result.flaws);
    return result;
  }

 private:
  [[nodiscard]] CHECKMAT_COLD bool tolerates(Index entry, double value, double mirror) const {
    const auto root = [&](Index i) {
      return std::sqrt(std::fabs(values.at(pattern.sources[pattern.find(i, i)])));
    };
    const double scale =
        greatest(root(pattern.row_of(entry)) * root(pattern.columns[entry]), std::fabs(value));
    return std::fabs(value - mirror) <= symmetry_tolerance<T> * scale;
  }
};

/// What scaling has found out about the matrix.
struct Scaling {
  double norm = 0;           ///< ‖A‖∞
  double scaled_norm = 0;    ///< the same, of the scaled matrix
  double asymmetry = 0;      ///< the same, of the scaled A − Aᵀ
  Size indefinite = no_row;  ///< a column whose diagonal is not positive, or is dwarfed by another entry
  Size lowest = 0;           ///< of the exponents, and 0
  Size highest = 0;
  Digest exponents = 0;
  Digest values = 0;  ///< after they were read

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
      const double diagonal = values.at(pattern.sources[pattern.find(i, i)]);
      const Index p = pattern.position[i];
      const Index exponent = diagonal > 0 && is_finite(diagonal) ? -(std::ilogb(diagonal) >> 1) : 0;
      exponents[p] = exponent;
      result.merge({.indefinite = diagonal > 0 ? no_row : p,
                    .lowest = exponent,
                    .highest = exponent,
                    .exponents = Key{p}.of(exponent)});
    });
    team.sync();
    team.for_each(pattern.rows, [&](Size i) { result.merge(predictions ? weigh(i) : measure(i)); });
    if (inexact) team.for_each(pattern.rows, [&](Size i) { result.merge({.asymmetry = asymmetry(i)}); });
    if (predictions != nullptr) result.values = digest_share(team, values.given, value_count);
    return team.reduce(result);
  }

 private:
  [[nodiscard]] CHECKMAT_SHARED Scaling measure(Size i) const {
    Scaling row;
    for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e)
      row.norm += std::fabs(values.at(pattern.sources[e]));
    return row;
  }

  [[nodiscard]] CHECKMAT_SHARED double asymmetry(Size i) const {
    const double scale = power_of_two(exponents[pattern.position[i]]);
    double sum = 0;
    for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e) {
      sum += std::fabs(values.at(pattern.sources[e]) - values.at(pattern.mirrors[e])) * scale *
             power_of_two(exponents[pattern.position[pattern.columns[e]]]);
    }
    return sum;
  }

  [[nodiscard]] CHECKMAT_SHARED Scaling weigh(Size i) const {
    Scaling row;
    const Index p = pattern.position[i];
    const double scale = power_of_two(exponents[p]);
    double sum = 0;
    for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e) {
      const Index q = pattern.position[pattern.columns[e]];
      const double value = values.at(pattern.sources[e]);
      const double scaled = value * scale * power_of_two(exponents[q]);
      row.norm += std::fabs(value);
      row.scaled_norm += std::fabs(scaled);
      if (std::fabs(scaled) > 8) row.indefinite = least<Size>(row.indefinite, greatest(p, q));
      if (q >= p) sum = multiply_add(q == p ? scaled : 2 * scaled, front_weight(q), sum);
    }
    predictions[p] = sum * front_weight(p);
    return row;
  }
};

struct ClearRecords {
  using Result = Nothing;

  FrontRecord* records;
  const std::uint8_t* chosen;
  Index count;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    team.for_each(count, [&](Size f) {
      if (chosen[f] != 0) records[f] = {};
    });
    return {};
  }
};

/// ln det A, from each of the two copies of the factor's diagonal; and the digest of the whole factor.
struct SumFactor {
  struct Result {
    double logdet = 0;
    double again = 0;
    Digest digest = 0;

    CHECKMAT_SHARED void merge(const Result& other) {
      logdet += other.logdet;
      again += other.again;
      digest += other.digest;
    }
  };

  const double* diagonal;
  Index rows;
  const FrontRecord* records;  ///< null if nothing is checked
  Index fronts;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Copies {
      double first;
      double second;
    };
    Result result;
    team.stream(
        rows, result, [&](Index j) { return Copies{diagonal[2 * Size{j}], diagonal[2 * Size{j} + 1]}; },
        [&](Result& sum, Index, Copies copies) {
          sum.logdet += 2 * std::log(copies.first);
          if (records != nullptr) sum.again += 2 * std::log(copies.second);
        });
    if (records != nullptr) team.for_each(fronts, [&](Size f) { result.digest += records[f].digest; });
    return team.reduce(result);
  }
};

}  // namespace checkmat::detail
