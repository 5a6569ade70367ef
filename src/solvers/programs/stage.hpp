#pragma once

// A checked product with a vector update fused into it:
//
//   out = x_factor·x + w_factor·w + factor·d∘(r − A·x)
//
// That is a step of a smoother, a residual, a restriction or a prolongation. A null vector is zero, and a
// null d one.

#include <cmath>

#include <checkmat/ops/detail/audit.hpp>
#include <checkmat/ops/detail/checksummed_sweep.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>

#include "solvers/programs/step_record.hpp"

namespace checkmat::detail {

template <Real T>
struct StageArguments {
  EncodedMatrix<T> a;
  const T* x = nullptr;
  const T* w = nullptr;
  const T* r = nullptr;
  InverseDiagonal<T> d{};
  T x_factor = 0;  ///< 0 unless A is square
  T w_factor = 0;
  T factor = 0;
  T* out = nullptr;  ///< none of the inputs
  Provenance inputs{};
  StepRecord* record = nullptr;
  Strikes strikes{};

  struct Operands {
    T w, r, d;
  };

  [[nodiscard]] CHECKMAT_SHARED Operands operands(Size i) const {
    return {w == nullptr ? T{0} : w[i], r == nullptr ? T{0} : r[i], d[i]};
  }
};

template <Real T, Format F>
struct CycleStage : StageArguments<T> {
  using Result = Nothing;
  using Operands = typename StageArguments<T>::Operands;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Sums sums;
    checksummed_sweep<F, true, false>(
        team, this->a, this->x, this->strikes, sums, [&](Index i) { return this->operands(i); },
        [&](Sums& tally, Index i, T product, T own_x, const Operands& at) {
          finish(tally.books, i, product, own_x, at);
        });
    add_last_columns(team, this->a, this->x, this->a.layout.rows, sums,
                     [](Sums& tally, Index j, T value) { tally.books.ledger.read(Key{j}.of(value)); });
    sums = team.reduce(sums);
    if (!team.leader()) return {};

    sums.books.ledger.expect(this->inputs.sum());
    *this->record = {.digest = sums.books.written,
                     .evidence = sums.checksum.matrix != 0 ? digest_finding(this->a).evidence
                                                           : evidence_of(sums.books.ledger),
                     .suspicious = !checksum_passes(team, this->a, this->strikes, sums.checksum)};
    return {};
  }

 private:
  struct Sums {
    Checksum<true> checksum;
    StepBooks books;

    CHECKMAT_SHARED void merge(const Sums& other) {
      checksum.merge(other.checksum);
      books.merge(other.books);
    }
  };

  CHECKMAT_SHARED void finish(StepBooks& books, Index i, T product, T own_x, const Operands& at) const {
    const Key key{i};
    books.ledger.read(key.of(own_x) + key.of(at.w) + key.of(at.r) + this->d.share(key, at.d));
    const T kept_x = this->x_factor == 0 ? T{0} : own_x;
    const T residual = this->strikes.hit(Hook::combination, i, at.r - product);
    const T scale = this->factor * at.d;
    const T base = multiply_add(this->x_factor, kept_x, this->w_factor * at.w);
    const T value = this->strikes.hit(Hook::output, i, multiply_add(scale, residual, base));
    this->out[i] = value;
    books.written += key.of(value);
    books.ledger.require(combination_holds(residual, T{1}, at.r, T{-1}, product));
    books.ledger.require(product_holds(scale, this->factor, at.d));
    books.ledger.require(combination_holds(base, this->x_factor, kept_x, this->w_factor, at.w));
    books.ledger.require(combination_holds(value, scale, residual, T{1}, base));
  }
};

/// Judges every row that a CycleStage has just written.
template <Real T>
struct StageAudit : StageArguments<T> {
  using Result = AuditResult;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    AuditResult result;
    const auto exact = accurate_rows(team, this->a.layout, this->x);
    team.for_each(this->a.layout.rows, [&](Size i) {
      const auto at = this->operands(i);
      if (!(std::fabs(at.r) <= safe_maximum<T>)) return;  // r − A·x may overflow before it is scaled
      const double scale = this->factor * at.d;
      const double from_x =
          this->x_factor == 0 ? 0 : static_cast<double>(this->x_factor) * static_cast<double>(this->x[i]);
      const double from_w = static_cast<double>(this->w_factor) * static_cast<double>(at.w);
      const double from_r = scale * static_cast<double>(at.r);
      result.judge(i, this->out[i], exact(i), -scale, from_x + from_w + from_r,
                   2 * (std::fabs(from_x) + std::fabs(from_w) + std::fabs(from_r)));
    });
    return result.across(team);
  }
};

}  // namespace checkmat::detail
