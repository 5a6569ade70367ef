#pragma once

// The programs that take a factorisation's values in, and sum its results up.

#include <cmath>
#include <cstdint>

#include <checkmat/solvers/detail/symmetry.hpp>

#include "cholesky/front_check.hpp"
#include "cholesky/tables.hpp"

namespace checkmat::detail {

/// This thread's share of an array's digest.
template <Word U>
[[nodiscard]] CHECKMAT_SHARED Digest digest_share(Team auto& team, const U* array, Index length) {
  DigestTally tally;
  team.stream_back(  // the end of an array that has just been copied is still in the cache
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

    CHECKMAT_SHARED void merge(const Result& other) {
      digests.merge(other.digests);
      flaws.merge(other.flaws);
    }
  };

  DigestValues<T> digests;  ///< the first array, if any, is `values`
  PatternTables pattern;
  MatrixValues<T> values;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Pair {
      double value;
      double mirror;
      T stored;  ///< converting a NaN may change its bits
    };
    Result result;
    if (digests.second != nullptr) result.digests.second = digest_share(team, digests.second, digests.length);
    if (const Digest damage = digests.seal.damage(team); damage != 0)
      return {.digests = {.table_damage = damage}, .flaws = {}};
    const bool on_the_way = digests.first != nullptr && pattern.in_order();
    if (digests.first != nullptr && !on_the_way)
      result.digests.first = digest_share(team, digests.first, digests.length);
    team.stream(
        pattern.entries, result,
        [&](Index e) {
          const double value = values.at(pattern.source(e));
          return Pair{value, pattern.mirrors == nullptr ? value : values.at(pattern.mirrors[e]),
                      on_the_way ? values.given[e] : T{0}};
        },
        [&](Result& sum, Index e, Pair pair) {
          Flaws& flaws = sum.flaws;
          if (on_the_way) sum.digests.first += Key{e}.of(pair.stored);
          if (!is_finite(static_cast<T>(pair.value))) flaws.merge({.not_finite = e});
          if (pair.value != pair.mirror)
            flaws.merge({.unsymmetric = tolerates(e, pair.value, pair.mirror) ? no_row : e, .inexact = e});
        });
    return team.reduce(result);
  }

 private:
  [[nodiscard]] CHECKMAT_COLD bool tolerates(Index entry, double value, double mirror) const {
    const auto root = [&](Index i) {
      return std::sqrt(std::fabs(values.at(pattern.source(pattern.find(i, i)))));
    };
    const double scale =
        greatest(root(pattern.row_of(entry)) * root(pattern.columns[entry]), std::fabs(value));
    return std::fabs(value - mirror) <= symmetry_tolerance<T> * scale;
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
