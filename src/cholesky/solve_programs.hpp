#pragma once

// The programs before and after the sweeps of a solve, for one right-hand side.

#include <cmath>
#include <cstdint>

#include "cholesky/engine.hpp"
#include "cholesky/scaling.hpp"

namespace checkmat::detail {

/// A column of the caller's matrix.
template <Plain T>
struct Column {
  T* data = nullptr;
  Size step = 1;

  [[nodiscard]] CHECKMAT_SHARED T& operator[](Size i) const { return data[i * step]; }
};

/// The largest of some magnitudes, or NaN if one of them is.
struct Largest {
  std::uint64_t bits = 0;

  CHECKMAT_SHARED void add(double value) { bits = greatest(bits, to_bits(std::fabs(value))); }
  CHECKMAT_SHARED void merge(const Largest& other) { bits = greatest(bits, other.bits); }
  [[nodiscard]] CHECKMAT_SHARED double value() const { return from_bits<double>(bits); }
};

/// The ∞-norms of the vectors of a solve. Those called scaled belong to the system that the sweeps see.
struct SolutionNorms {
  Largest b;
  Largest x;
  Largest scaled_b;
  Largest scaled_x;
  Largest swept;
  Digest digest = 0;  ///< of x

  CHECKMAT_SHARED void merge(const SolutionNorms& other) {
    b.merge(other.b);
    x.merge(other.x);
    scaled_b.merge(other.scaled_b);
    scaled_x.merge(other.scaled_x);
    swept.merge(other.swept);
    digest += other.digest;
  }
};

struct PassResidual {
  Largest r;
  Largest scaled_r;
  double r_squares = 0;  ///< this and the next are in units of ‖b‖∞²
  double b_squares = 0;

  CHECKMAT_SHARED void merge(const PassResidual& other) {
    r.merge(other.r);
    scaled_r.merge(other.scaled_r);
    r_squares += other.r_squares;
    b_squares += other.b_squares;
  }
};

/// Stored data as a solve has read it.
struct StoredDigests {
  Digest values = 0;
  Digest exponents = 0;
  Size damaged_panels = 0;

  CHECKMAT_SHARED void merge(const StoredDigests& other) {
    values += other.values;
    exponents += other.exponents;
    damaged_panels += other.damaged_panels;
  }
};

struct ColumnResult {
  Size shift = 0;  ///< the scaled right-hand side was divided by 2^shift
  SolutionNorms solution;
  PassResidual residual;
};

/// What the programs of one pass over the factor leave for each other and for the host.
struct PassResult {
  Digest table_damage = 0;
  StoredDigests stored;
  ColumnResult columns[sweep_width];
};

/// Permutes and scales b, or the last residual, to a largest element near 1. The sweeps then neither overflow
/// nor underflow.
template <Real T>
struct BeginPass {
  using Result = Nothing;

  TableSeal seal;
  PatternTables pattern;
  const Index* exponents;
  Column<const T> b;
  const double* residual;  ///< taken instead of b, unless null
  Column<T> swept;
  PassResult* result;
  int lane;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    const Digest damage = seal.count > 0 ? seal.damage(team) : result->table_damage;
    if (seal.count > 0 && team.leader()) result->table_damage = damage;
    if (damage != 0) return {};

    struct Shift {
      Size value = -4096;
      CHECKMAT_SHARED void merge(const Shift& other) { value = greatest(value, other.value); }
    };
    const auto source = [&](Size i) { return residual != nullptr ? residual[i] : static_cast<double>(b[i]); };
    Shift shift;
    team.for_each(pattern.rows, [&](Size i) {
      const double value = source(i);
      if (value != 0 && is_finite(value))
        shift.merge({Size{std::ilogb(value)} + exponents[pattern.position[i]]});
    });
    shift = team.reduce(shift);
    if (team.leader()) result->columns[lane].shift = shift.value;
    team.for_each(pattern.rows, [&](Size i) {
      const Index p = pattern.position[i];
      swept[p] = static_cast<T>(std::scalbn(source(i), static_cast<int>(exponents[p] - shift.value)));
    });
    return {};
  }
};

/// Sets or corrects the caller's x, and then forms b − A·x from what it holds, in twice the precision of
/// FP64.
template <Real T>
struct EndPass {
  using Result = Nothing;

  PatternTables pattern;
  MatrixValues<T> values;
  const Index* exponents;
  Column<const T> b;
  Column<T> x;
  Column<const T> swept;
  double* residual;
  PassResult* result;
  int lane;
  bool refining;

  // Unless `seen` is null, the stored data is digested too.
  const Digest* seen;
  const FrontRecord* records;
  Index fronts;
  Index value_count;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    if (result->table_damage != 0) return {};
    ColumnResult& column = result->columns[lane];
    const Size shift = column.shift;
    const SolutionNorms solution = write_solution(team, shift);
    const PassResidual norms = write_residual(team, shift, solution.b.value());
    if (team.leader()) {
      column.solution = solution;
      column.residual = norms;
    }
    if (seen == nullptr) return {};
    StoredDigests stored{digest_share(team, values.given, value_count),
                         digest_share(team, exponents, pattern.rows)};
    team.for_each(fronts, [&](Size f) { stored.damaged_panels += seen[f] != records[f].digest ? 1 : 0; });
    stored = team.reduce(stored);
    if (team.leader()) result->stored = stored;
    return {};
  }

 private:
  CHECKMAT_SHARED SolutionNorms write_solution(Team auto& team, Size shift) const {
    SolutionNorms norms;
    team.for_each(pattern.rows, [&](Size i) {
      const Index p = pattern.position[i];
      const auto up = static_cast<int>(exponents[p] + shift);
      const auto step = static_cast<double>(swept[p]);
      const auto value = static_cast<T>(std::scalbn(step, up) + (refining ? static_cast<double>(x[i]) : 0.0));
      x[i] = value;
      norms.b.add(static_cast<double>(b[i]));
      norms.x.add(static_cast<double>(value));
      norms.scaled_b.add(std::scalbn(static_cast<double>(b[i]), static_cast<int>(exponents[p] - shift)));
      norms.scaled_x.add(std::scalbn(static_cast<double>(value), static_cast<int>(-(exponents[p] + shift))));
      norms.swept.add(step);
      norms.digest += Key{i}.of(value);
    });
    return team.reduce(norms);
  }

  CHECKMAT_SHARED PassResidual write_residual(Team auto& team, Size shift, double b_norm) const {
    PassResidual norms;
    const double unit = b_norm > 0 ? b_norm : 1;
    team.for_each(pattern.rows, [&](Size i) {
      CompensatedSum sum{static_cast<double>(b[i])};
      for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e)
        sum.add(-values.at(pattern.source(e)), static_cast<double>(x[pattern.columns[e]]));
      const double r = sum.value();
      residual[i] = r;
      norms.r.add(r);
      norms.scaled_r.add(std::scalbn(r, static_cast<int>(exponents[pattern.position[i]] - shift)));
      const double relative_r = r / unit;
      const double relative_b = static_cast<double>(b[i]) / unit;
      norms.r_squares += relative_r * relative_r;
      norms.b_squares += relative_b * relative_b;
    });
    return team.reduce(norms);
  }
};

}  // namespace checkmat::detail
