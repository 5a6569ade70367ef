#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "cholesky/factorisation.hpp"
#include "cholesky/refinement.hpp"

namespace checkmat::detail {

/// Tries a Refinement until its result is beyond suspicion, or is shown to be the mathematics' own.
template <Backend B, Real T>
class CheckedSolve {
 public:
  CheckedSolve(CholeskyWorkspace<B, T>& work, CholeskyRehearsal<B>& rehearsal, Journal& journal)
      : work_{&work}, rehearsal_{&rehearsal}, journal_{&journal}, keeper_{work, rehearsal, journal} {}

  /// The last attempt, which must not be used if the journal has failed.
  Attempt run(Refinement<B, T>& refinement) {
    retries_ = 0;
    journal_->begin_task();
    std::optional<Attempt> suspect;
    for (;;) {
      const Attempt attempt = next_attempt(refinement, suspect.has_value());
      if (attempt.damaged()) {
        if (!restore(attempt)) return attempt;
        suspect.reset();
        continue;
      }
      const bool repeated = suspect && attempt.repeats(*suspect);
      if (suspect && !repeated) journal_->note(wrong_sweep(*suspect, Action::replayed));
      if (attempt.converged() && attempt.sweep_error() <= threshold) return attempt;

      // What a suspect that was cut short never came to is still to be repeated.
      if (repeated ? suspect->cut_short && attempt.digest != attempt.first_digest : may_retry()) {
        suspect = attempt;
      } else if (repeated && (!attempt.converged() || beyond_limit(attempt.sweep_error())) &&
                 factor_was_wrong(attempt)) {
        if (journal_->failed()) return attempt;
        suspect.reset();
      } else {
        return rule(refinement, attempt, repeated || !suspect);
      }
    }
  }

  /// Whether the factor could not be rebuilt, and is gone.
  [[nodiscard]] bool lost_factor() const { return lost_; }

 private:
  static constexpr auto roundoff = static_cast<double>(unit_roundoff<T>);

  /// A first pass seldom leaves a larger backward error by rounding.
  static constexpr double threshold = 1024 * roundoff;

  /// No first pass of a sound factor leaves so much, unless it overflows or underflows.
  [[nodiscard]] bool beyond_limit(double error) const {
    return !(error <= threshold * (8 + work_->structure().longest_sum / 64));
  }

  /// Whether refinement has left a column with far more error than storing x makes, or with an x of no use.
  [[nodiscard]] static bool stalled(const Attempt& attempt) {
    return std::ranges::any_of(attempt.traces(), [](const ColumnTrace& column) {
      return column.singular || (column.outcome != Outcome::converged && is_far_worse(column.last_error, 0));
    });
  }

  [[nodiscard]] static bool is_far_worse(double error, double other) {
    return is_finite(other) && !(error <= 16 * (other + 2 * roundoff));
  }

  /// On an attempt that is as good as retries can make it. `steady` says that no replay has differed from it.
  Attempt rule(Refinement<B, T>& refinement, const Attempt& attempt, bool steady) {
    if (stalled(attempt) || beyond_limit(attempt.sweep_error()))
      return arbitrate(attempt, refinement.second_opinion());
    if (steady || attempt.converged()) {
      journal_->clear_suspicions(attempt.sweep_error() > threshold ? 1 : 0);
    } else {
      journal_->note(wrong_sweep(attempt, Action::replayed));
      journal_->give_up();
    }
    return attempt;
  }

  /// A fault that comes back in every pass can make x so large that its backward error looks like an
  /// ill-conditioned matrix's, and such a matrix can overflow as a fault does. The host's sweeps tell which.
  Attempt arbitrate(const Attempt& own, const Attempt& host) {
    bool faulty = false;
    bool hopeless = host.damaged();
    for (std::size_t k = 0; k < own.traces().size(); ++k) {
      const ColumnTrace& ours = own.traces()[k];
      const ColumnTrace& theirs = host.traces()[k];
      // Refinement may diverge by right, at any pace, so its end counts only if it passes for a solution.
      const bool ends_wrong = ours.outcome == Outcome::converged && beyond_limit(ours.last_error) &&
                              is_far_worse(ours.last_error, theirs.last_error);
      faulty = faulty ||
               (!theirs.out_of_range && (ends_wrong || is_far_worse(ours.first_error, theirs.first_error)));
      hopeless =
          hopeless || (!theirs.tiny && is_finite(theirs.first_error) && beyond_limit(theirs.first_error));
    }
    if (!faulty && !hopeless) {
      journal_->clear_suspicions(1);
      return host;
    }
    Event event = wrong_sweep(own, Action::recomputed);
    event.persistent = work_->settings().max_retries > 0;
    journal_->note(event);
    if (hopeless || !event.persistent) journal_->give_up();
    return host;
  }

  /// A doubtful first pass is replayed at once, if it may be, and not refined first.
  Attempt next_attempt(Refinement<B, T>& refinement, bool replaying) const {
    const bool hasty = !replaying && retries_ < work_->settings().max_retries;
    return hasty ? refinement.attempt(true, threshold) : refinement.attempt(true);
  }

  bool may_retry() { return retries_++ < work_->settings().max_retries; }

  [[nodiscard]] static Event wrong_sweep(const Attempt& attempt, Action action) {
    Event event =
        event_of(Site::compute, action, "the triangular solves leave more than rounding's backward error");
    event.gap = attempt.sweep_error();
    event.threshold = threshold;
    return event;
  }

  /// A fault below the fronts' thresholds can spoil the solves of an ill-conditioned matrix. So before the
  /// matrix is blamed it is factored again, once; other bits prove a fault.
  bool factor_was_wrong(const Attempt& attempt) {
    const auto in_range = [](const ColumnTrace& column) { return !column.out_of_range; };
    if (work_->replayed || std::ranges::none_of(attempt.traces(), in_range)) return false;
    work_->replayed = true;
    const Digest before = work_->factor_digest;
    if (!refactor()) return true;
    if (work_->factor_digest == before) return false;
    journal_->note(event_of(Site::factor, Action::recomputed, "the factor differs from its recomputation"));
    return true;
  }

  [[nodiscard]] bool restore(const Attempt& attempt) {
    if (attempt.tables) return keeper_.restore_tables(retries_++);
    const Size faults_before = journal_->size();
    if (!keeper_.mend()) return false;
    if (attempt.values && journal_->size() == faults_before)
      journal_->note(event_of(Site::matrix_value, Action::replayed, "the stored values were read wrongly"));
    if (attempt.exponents)
      journal_->note(event_of(Site::scalar, Action::recomputed, "the scaling does not match its digest"));
    const std::vector<Index> fronts = attempt.panels ? damaged_fronts() : std::vector<Index>{};
    Event event = event_of(Site::factor, Action::recomputed, "the stored factor does not match its digest");
    if (!fronts.empty())
      event.row = work_->structure().original(work_->structure().front(fronts.front()).first);

    const bool allowed = may_retry();
    const bool whole =
        allowed && ((!attempt.exponents && !attempt.panels) || rebuild(fronts, event.elements));
    if (attempt.panels && !journal_->failed()) journal_->note(event);
    if (!whole && !journal_->failed()) journal_->give_up();
    if (whole) rehearsal_->at(factor_stored);
    return whole;
  }

  [[nodiscard]] std::vector<Index> damaged_fronts() const {
    const std::vector<Digest> seen = download(work_->context(), work_->seen);
    const std::vector<FrontRecord> records = download(work_->context(), work_->records);
    std::vector<Index> fronts;
    for (std::size_t f = 0; f < seen.size(); ++f) {
      if (seen[f] != records[f].digest) fronts.push_back(static_cast<Index>(f));
    }
    return fronts;
  }

  /// Computes the scaling and the subtrees of some fronts again, or else the whole factor.
  [[nodiscard]] bool rebuild(const std::vector<Index>& fronts, Size& redone_fronts) {
    const Index stages = work_->structure().stages();
    if (keeper_.rescale()) {
      if (fronts.empty()) return true;
      const auto redone = FrontRunner<B, T>{*work_, *rehearsal_}.redo_subtrees(fronts, stages, true);
      redone_fronts = redone.fronts;
      if (redone.stopped == stages) return true;
    }
    redone_fronts = work_->structure().fronts();
    return refactor();
  }

  [[nodiscard]] bool refactor() {
    if (!keeper_.mend()) return false;
    lost_ = true;
    lost_ = Factorisation<B, T>{*work_, *rehearsal_, *journal_}.run().outcome != Outcome::converged;
    if (lost_ && !journal_->failed()) {
      journal_->note(
          event_of(Site::factor, Action::gave_up, "the matrix was factored once, and now cannot be"));
      journal_->give_up();
    }
    return !lost_;
  }

  CholeskyWorkspace<B, T>* work_;
  CholeskyRehearsal<B>* rehearsal_;
  Journal* journal_;
  Keeper<B, T> keeper_;
  int retries_ = 0;
  bool lost_ = false;
};

}  // namespace checkmat::detail
