#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "cholesky/front_runner.hpp"
#include "cholesky/keeper.hpp"
#include "cholesky/witness.hpp"

namespace checkmat::detail {

/// How the troubled fronts of a stage were settled.
struct Settlement {
  enum Kind : std::uint8_t { go_on, start_over, indefinite, failed };

  Kind kind = go_on;
  Index column = -1;  ///< in the order of elimination
};

/// Settles the troubled fronts of one stage by evidence. Each retry takes the next of three remedies:
///   1. verify the stored matrix, and replay the fronts. A result that differs proves a fault. One that
///      repeats is rounding if it is within the limit, and the matrix's fault if a witness shows that;
///   2. compute the fronts without the vendor's library;
///   3. compute their subtrees, since a child's update may have changed while it waited.
template <Backend B, Real T>
class Recovery {
 public:
  Recovery(CholeskyWorkspace<B, T>& work, CholeskyRehearsal<B>& rehearsal, Journal& journal, Index stage)
      : work_{&work},
        journal_{&journal},
        keeper_{work, rehearsal, journal},
        runner_{work, rehearsal},
        stage_{stage} {}

  /// Clears `vendor` if the vendor's library proves to be at fault.
  Settlement settle(bool& vendor) {
    if (!work_->checked) return first_bad_pivot();
    find_suspects();
    const Size faults_before = journal_->size();
    Settlement settlement;
    for (int retry = 0;; ++retry) {
      const bool last = retry == work_->settings().max_retries;
      settlement = dismiss(last);
      if (settlement.kind != Settlement::go_on || suspects_.empty()) break;
      if (last) {
        settlement.kind = Settlement::failed;
        break;
      }
      settlement = apply_remedy(retry, vendor);
      if (settlement.kind != Settlement::go_on) break;
    }
    // Damage to the stored matrix has its own event, and explains the rest.
    const bool explained = journal_->size() > faults_before;
    if (settlement.kind == Settlement::failed && !journal_->failed()) {
      journal_->note(event_);
      journal_->give_up();
    } else if (differed_ && !explained) {
      event_.persistent = event_.persistent && event_.action == Action::recomputed;
      journal_->note(event_);
    }
    return settlement;
  }

 private:
  struct Suspect {
    Index front = 0;
    FrontRecord record;
    bool repeated = false;
  };

  [[nodiscard]] const Structure& structure() const { return work_->structure(); }
  [[nodiscard]] Index first_front() const { return structure().stage_start(stage_); }
  [[nodiscard]] std::vector<FrontRecord> records() const {
    return runner_.records(first_front(), structure().stage_start(stage_ + 1));
  }

  [[nodiscard]] Index bad_column(const Suspect& suspect) const {
    const Front& front = structure().front(suspect.front);
    return structure().tables().row(front, std::clamp(suspect.record.bad_row(), 0, front.rows() - 1));
  }

  Settlement first_bad_pivot() {
    find_suspects();
    if (suspects_.empty()) return {};
    return {Settlement::indefinite, bad_column(suspects_.front())};
  }

  void find_suspects() {
    Index f = first_front();
    for (const FrontRecord& record : records()) {
      if (is_troubled<T>(structure().front(f), record, false)) suspects_.push_back({f, record});
      ++f;
    }
    if (!suspects_.empty()) describe(suspects_.front());
  }

  void describe(const Suspect& suspect) {
    const Front& front = structure().front(suspect.front);
    event_.row = structure().original(bad_column(suspect));
    event_.gap = std::fabs(suspect.record.gap);
    event_.threshold = gap_threshold<T>(front);
    event_.message = "the supernode of column " + std::to_string(event_.row) +
                     (suspect.record.bad != 0 ? " has a bad pivot that the matrix does not explain"
                                              : " does not match its checksum");
  }

  /// Lets go of the suspects that rounding explains, and looks for one that the matrix explains.
  Settlement dismiss(bool last) {
    journal_->clear_suspicions(static_cast<Size>(std::erase_if(suspects_, [&](const Suspect& suspect) {
      return (suspect.repeated || last) &&
             !is_troubled<T>(structure().front(suspect.front), suspect.record, true);
    })));
    const auto bad = std::ranges::find_if(suspects_, [&](const Suspect& suspect) {
      return (suspect.repeated || last) && suspect.record.bad != 0;
    });
    if (bad == suspects_.end()) return {};
    if (!keeper_.mend()) return {Settlement::failed};
    if (has_witness(*bad)) return {Settlement::indefinite, bad_column(*bad)};
    return {};
  }

  [[nodiscard]] bool has_witness(const Suspect& suspect) const {
    const B& context = work_->context();
    const std::vector<T> values = download(context, work_->values);
    const std::vector<Index> exponents = download(context, work_->exponents);
    return proves_indefinite<T>(structure(), {values, exponents, work_->store_reader()}, suspect.front,
                                suspect.record.bad_row());
  }

  Settlement apply_remedy(int retry, bool& vendor) {
    if (!keeper_.mend()) return {Settlement::failed};

    if (!keeper_.rescale()) return {Settlement::start_over};

    std::vector<Index> fronts;
    bool large = false;
    for (const Suspect& suspect : suspects_) {
      fronts.push_back(suspect.front);
      large = large || structure().front(suspect.front).kind == FrontKind::large;
    }
    const bool distrust = retry == 1 && vendor && large;

    event_.elements = std::ssize(fronts);
    if (retry == 0 || distrust) {
      runner_.replay(fronts, stage_, vendor && !distrust);
    } else {
      const auto redone = runner_.redo_subtrees(fronts, stage_ + 1, vendor);
      if (redone.stopped < stage_) return {Settlement::start_over};
      event_.elements = redone.fronts;
    }
    review();
    event_.persistent = !suspects_.empty();
    if (retry == 0 || !suspects_.empty()) return {};
    event_.action = Action::recomputed;
    if (distrust) vendor = false;
    if (!distrust) event_.site = Site::factor;
    event_.persistent = distrust;
    return {};
  }

  /// Reads the stage's new records. After whole stages have run again, any front may be troubled.
  void review() {
    std::vector<Suspect> remaining;
    auto old = suspects_.begin();
    Index f = first_front();
    for (const FrontRecord& record : records()) {
      const bool known = old != suspects_.end() && old->front == f;
      const bool repeated = known && record.bad == old->record.bad && record.digest == old->record.digest &&
                            to_bits(record.gap) == to_bits(old->record.gap);
      // What follows a bad pivot is not defined, so only its place can repeat.
      const bool same = repeated || (known && record.bad != 0 && record.bad == old->record.bad);
      differed_ = differed_ || (known && !same);
      if (is_troubled<T>(structure().front(f), record, !known)) remaining.push_back({f, record, same});
      if (known) ++old;
      ++f;
    }
    suspects_ = std::move(remaining);
  }

  CholeskyWorkspace<B, T>* work_;
  Journal* journal_;
  Keeper<B, T> keeper_;
  FrontRunner<B, T> runner_;
  Index stage_;
  std::vector<Suspect> suspects_;  ///< ascending
  bool differed_ = false;
  Event event_;
};

}  // namespace checkmat::detail
