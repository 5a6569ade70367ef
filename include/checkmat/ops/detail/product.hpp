#pragma once

// y = α·A·x + β·y with its check and its repair, all in one kernel.

#include <checkmat/check/detail/identities.hpp>
#include <checkmat/check/detail/strike.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/ops/detail/audit.hpp>
#include <checkmat/ops/detail/checksummed_sweep.hpp>
#include <checkmat/ops/detail/verdict_counts.hpp>

namespace checkmat::detail {

/// How one product ended.
struct Verdict {
  Status status = Status::clean;
  bool cleared = false;  ///< there was a suspicion, and it was rounding
  Finding stored;        ///< a fault in the matrix or its checksums
  Finding computed;      ///< a fault in the arithmetic or the output

  /// The end of a suspicion after which no row is wrong.
  [[nodiscard]] CHECKMAT_SHARED Verdict settled(bool all_verified) const {
    const bool faulty = stored || computed;
    const Status verified = faulty ? Status::corrected : Status::clean;
    return {all_verified ? verified : Status::unchecked, all_verified && !faulty, stored, computed};
  }
};

/// The verdicts of a plan's asynchronous products, counted where the kernels run.
struct VerdictLog {
  static constexpr Size capacity = 16;

  VerdictCounts counts;
  Finding latest[capacity];  ///< finding k is at k mod capacity

  CHECKMAT_SHARED void add(const Verdict& verdict) {
    counts.add(verdict.status, verdict.cleared ? 1 : 0);
    if (verdict.stored) latest[counts.findings++ % capacity] = verdict.stored;
    if (verdict.computed) latest[counts.findings++ % capacity] = verdict.computed;
  }
};

/// What a cooperative product has done before its last kernel.
template <Real T>
struct Handover {
  const Checksum<true>* heads =
      nullptr;                        ///< of all rows without tails, and all columns; null if it is not one
  const RowSums<T>* tails = nullptr;  ///< from the CPU; the sums of their heads are in their slots
  const Digest* excess = nullptr;     ///< what the CPU's digest of the COO part is off by
};

template <Real T>
struct ProductArguments {
  EncodedMatrix<T> a;
  T alpha = 1;
  const T* x = nullptr;
  T beta = 0;
  T* y = nullptr;
  T* old_y = nullptr;  ///< where y survives until the verdict, if β ≠ 0
  int max_retries = 0;
  VerdictLog* log = nullptr;
  Strikes strikes{};
  Handover<T> handover{};

  /// Writes yᵢ = α·product + β·before.
  template <bool Checked>
  CHECKMAT_SHARED void store(Checksum<Checked>& checksum, Index row, T product, T before) const {
    const T after = strikes.hit(Hook::output, row, multiply_add(alpha, product, beta * before));
    checksum.require(combination_holds(after, alpha, product, beta, before) &&
                     std::fabs(alpha * product) + std::fabs(beta * before) + std::fabs(after) <=
                         safe_maximum<T> / 4);
    // An empty row has no floor, only the rounding of β·y.
    if (product == 0)
      checksum.require(std::fabs(multiply_add(-beta, before, after)) <= unit_roundoff<T> * std::fabs(after));
    y[row] = after;
  }
};

template <Real T, Format F, bool Checked>
struct Product : ProductArguments<T> {
  using Result = Verdict;

  CHECKMAT_SHARED Verdict operator()(Team auto& team) const {
    const bool cooperative = F == Format::hyb && this->handover.heads != nullptr;
    if (!cooperative) this->strikes.begin_step(team);
    Verdict verdict;
    const Sums sums = cooperative ? take_over(team) : multiply(team, this->y);
    if constexpr (!Checked) {
      verdict.status = Status::unchecked;
    } else if (const Checksum<true> checksum = team.reduce(sums).checksum;
               !intact(checksum) || !passes(team, checksum)) {
      verdict = settle(team, intact(checksum));
    }
    if (this->log != nullptr && team.leader()) this->log->add(verdict);
    return verdict;
  }

 private:
  struct Sums {
    Checksum<Checked> checksum;
    CHECKMAT_SHARED void merge(const Sums& other) { checksum.merge(other.checksum); }
  };

  /// The fast kernel. As in BLAS, α = 0 reads neither A nor x, and β = 0 does not read y.
  CHECKMAT_SHARED Sums multiply(Team auto& team, const T* input_y) const {
    const T beta = this->beta;
    const auto load = [&](Index row) { return beta == 0 ? T{0} : input_y[row]; };
    const auto finish = [&](Sums& sums, Index row, T product, T /*x*/, T before) {
      if (Checked && beta != 0) this->old_y[row] = before;
      this->store(sums.checksum, row, product, before);
    };
    Sums sums;
    if (this->alpha == 0) {
      team.for_each(this->a.layout.rows, [&](Size row) {
        finish(sums, static_cast<Index>(row), T{0}, T{0}, load(static_cast<Index>(row)));
      });
    } else {
      checksummed_sweep<F, Checked, false>(team, this->a, this->x, this->strikes, sums, load, finish);
      if constexpr (Checked)
        add_last_columns(team, this->a, this->x, this->a.layout.rows, sums, [](Sums&, Index, T) {});
    }
    return sums;
  }

  /// Finishes the rows that have tails, in the same checksum as the others.
  CHECKMAT_SHARED Sums take_over(Team auto& team) const {
    const SparseLayout<T>& layout = this->a.layout;
    const Handover<T>& done = this->handover;
    Sums sums;
    if constexpr (Checked) {
      if (team.leader()) sums.checksum = *done.heads;
      if (team.leader()) sums.checksum.add_matrix(*done.excess);
    }
    team.for_each(layout.tails.count, [&](Size tail) {
      const Index row = layout.tails.list[tail].row;
      sums.checksum.add_matrix(-Key{tail}.of(row + 1));
      if (row < 0 || row >= layout.rows) return;
      RowSums<T> product = layout.tails.template slot<RowSums<T>>(tail);
      product.merge(done.tails[tail]);
      product = struck(this->strikes, row, product);
      sums.checksum.add_row(row, product);
      this->store(sums.checksum, row, product.value, this->beta == 0 ? T{0} : this->old_y[row]);
    });
    return sums;
  }

  [[nodiscard]] CHECKMAT_SHARED static bool intact(const Checksum<true>& checksum) {
    return checksum.matrix == 0;
  }

  CHECKMAT_SHARED bool passes(Team auto& team, const Checksum<true>& checksum) const {
    return checksum_passes(team, this->a, this->strikes, checksum);
  }

  /// Judges each row of y. With `repair`, the wrong ones are replaced.
  CHECKMAT_SHARED AuditResult audit(Team auto& team, bool repair) const {
    const double alpha = this->alpha;
    const auto exact_rows = accurate_rows(team, this->a.layout, alpha == 0 ? nullptr : this->x);
    AuditResult result;
    team.for_each(this->a.layout.rows, [&](Size row) {
      const AccurateRow exact = alpha == 0 ? AccurateRow{} : exact_rows(row);
      const double addend =
          this->beta == 0 ? 0 : static_cast<double>(this->beta) * static_cast<double>(this->old_y[row]);
      if (result.judge(row, this->y[row], exact, alpha, addend, std::fabs(addend)) && repair) {
        this->y[row] =
            this->strikes.hit(Hook::output, row, static_cast<T>(alpha * exact.sum.value() + addend));
      }
    });
    return result.across(team);
  }

  /// Notes any wrong rows in the verdict. The first time they are left to a replay of the fast kernel, which
  /// gives the fault-free bits unless the host summed the tails. If they come back, the accurate kernel
  /// replaces them, and they are judged again.
  CHECKMAT_SHARED AuditResult examine(Team auto& team, Verdict& verdict) const {
    CHECKMAT_NO_UNROLL
    for (bool repair = static_cast<bool>(verdict.computed);; repair = false) {
      const AuditResult rows = audit(team, repair);
      verdict.computed.note(rows.finding());
      if (rows.wrong == 0 || !repair) return rows;
      verdict.computed.action = Action::recomputed;
    }
  }

  /// The slow path: restore stored data from parity, audit the rows, and replay until they are right.
  CHECKMAT_SHARED Verdict settle(Team auto& team, bool matrix_intact) const {
    Verdict verdict;
    for (int retry = 1;; ++retry) {
      if (const Damage damage = this->a.parity.scrub(team); damage.any()) {
        verdict.stored.note(damage.finding(Site::checksum));
      } else if (!matrix_intact) {
        verdict.stored.note(digest_finding(this->a));
      }
      if (matrix_intact) {
        if (const AuditResult rows = examine(team, verdict); rows.wrong == 0)
          return verdict.settled(rows.unverifiable == 0);
      }
      if (retry > this->max_retries) {
        (matrix_intact ? verdict.computed : verdict.stored).action = Action::gave_up;
        verdict.status = Status::failed;
        return verdict;
      }

      this->strikes.begin_step(team);
      const Checksum<true> checksum = team.reduce(multiply(team, this->old_y)).checksum;
      matrix_intact = intact(checksum);
      // Wrong rows may have been found by a gap that only just showed, so their replay is audited in any
      // case.
      if (matrix_intact && !verdict.computed && passes(team, checksum)) return verdict.settled(true);
    }
  }
};

}  // namespace checkmat::detail
