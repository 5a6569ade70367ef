#pragma once

#include "cholesky/recovery.hpp"
#include "cholesky/reports.hpp"

namespace checkmat::detail {

/// Factors a workspace's stored values: stage by stage, each verified before the next reads its updates.
template <Backend B, Real T>
class Factorisation {
 public:
  Factorisation(CholeskyWorkspace<B, T>& work, CholeskyRehearsal<B>& rehearsal, Journal& journal)
      : work_{&work}, rehearsal_{&rehearsal}, journal_{&journal}, keeper_{work, rehearsal, journal} {}

  /// The report's verdict is in the journal.
  FactorReport run() {
    for (int retry = 0;; ++retry) {
      Settlement end = scale();
      if (end.kind == Settlement::go_on) end = run_stages();
      if (end.kind == Settlement::indefinite)
        return stopped_at(Outcome::not_positive_definite, work_->structure().original(end.column));
      if (end.kind == Settlement::go_on) {
        const SumFactor::Result sums = sum_factor();
        work_->factor_digest = sums.digest;
        if (!work_->checked || (sums.logdet == sums.again && is_finite(sums.logdet)))
          return {.outcome = Outcome::converged, .logdet = sums.logdet, .message = {}};
      }
      if (end.kind != Settlement::failed) {
        journal_->note(
            event_of(Site::scalar, Action::replayed,
                     "the scaling, the determinant or a finished supernode did not come out the same twice"));
        if (retry >= work_->settings().max_retries) journal_->give_up();
      }
      if (journal_->failed()) return stopped_at(Outcome::breakdown, -1);
    }
  }

 private:
  /// Damaged values would agree with the predictions that are made from them. And a diagonal that rules the
  /// matrix out counts only when it is seen twice.
  Settlement scale() {
    Scaling& scaling = work_->scaling;
    scaling = keeper_.scale();
    if (work_->checked && (scaling.values != work_->values_digest || scaling.indefinite != no_row)) {
      const Scaling first = scaling;
      const Size faults_before = journal_->size();
      if (!keeper_.mend()) return {Settlement::failed};
      scaling = keeper_.scale();
      const bool repeated = first.values == scaling.values && first.indefinite == scaling.indefinite;
      const bool cured = journal_->size() > faults_before && scaling.indefinite == no_row;
      if (scaling.values != work_->values_digest || !(repeated || cured)) return {Settlement::start_over};
    }
    if (scaling.indefinite == no_row) return {};
    return {Settlement::indefinite, static_cast<Index>(scaling.indefinite)};
  }

  Settlement run_stages() {
    FrontRunner<B, T> runner{*work_, *rehearsal_};
    const Index stages = work_->structure().stages();
    for (Index stage = 0; stage < stages;) {
      const Index end = rehearsal_->pause(stage, stages);
      stage = runner.run(stage, end, vendor_);
      if (stage < end) {
        const Settlement settlement = Recovery<B, T>{*work_, *rehearsal_, *journal_, stage}.settle(vendor_);
        if (settlement.kind != Settlement::go_on) return settlement;
        ++stage;
      }
      rehearsal_->at(stage - 1);
    }
    return {};
  }

  SumFactor::Result sum_factor() {
    auto& work = *work_;
    return work.crew().run(SumFactor{work.diagonal.data(), work.structure().rows(),
                                     work.checked ? work.records.data() : nullptr,
                                     work.structure().fronts()});
  }

  CholeskyWorkspace<B, T>* work_;
  CholeskyRehearsal<B>* rehearsal_;
  Journal* journal_;
  Keeper<B, T> keeper_;
  bool vendor_ = true;
};

}  // namespace checkmat::detail
