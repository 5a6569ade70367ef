#pragma once

// The verdict on a dense product, in one kernel: compute the suspicious tiles again, replace their wrong
// elements, and judge those tiles again until they are right. With nothing suspicious it ends at once.

#include <cstdint>

#include "gemm/audit.hpp"
#include "gemm/copy.hpp"
#include "gemm/ledger.hpp"

namespace checkmat::detail {

struct Settle : AuditArguments {
  bool follows_checksums = false;  ///< they have queued the tiles; otherwise all are due
  SavedCopy saved{};               ///< all of the old C, of which `problem` may see only a part
  int max_retries = 0;

  Docket* docket = nullptr;
  bool continues = false;  ///< an earlier part of the product has its verdict in the docket
  bool is_last = true;
  bool is_replay = false;         ///< it leaves no trace in the plan's history
  GemmVerdict* answer = nullptr;  ///< gets the verdict; if null, the receipt's ledger does, or else the log
  Receipt receipt{};

  template <TileWorker Worker>
  CHECKMAT_SHARED void operator()(Team auto& team, Worker& worker) const {
    GemmVerdict verdict;
    Round round{.due = queue.count, .head = docket->served, .tail = docket->served};
    if (follows_checksums) round.advance(static_cast<Size>(docket->flagged));
    if (!follows_checksums && !is_replay && team.leader()) docket->open();

    const bool audits = round.due > 0;
    CHECKMAT_NO_UNROLL
    for (round.number = Worker::samples && !by_element ? -1 : 0; round.due > 0 && !verdict.failed;
         ++round.number) {
      round.repairs = round.number < max_retries;
      const GemmTally tally = team.reduce(TileAudit{*this, team, worker, round}.run());
      if (round.number == 0) verdict.found.merge(tally);
      verdict.found.unknown += tally.unknown;
      verdict.persistent = verdict.persistent || (round.number > 0 && tally.wrong > 0);
      verdict.failed = tally.wrong > 0 && !round.repairs;
      round.advance(tally.queued);
      if (!queue && tally.wrong > 0) round.due = queue.count;
    }
    if (verdict.found.wrong + verdict.found.unknown > 0 && saved.count > 0) {
      // A fault in the copy makes right elements look wrong, and their repair too.
      verdict.old_lost = !saved.matches(team, docket->saved);
      verdict.failed = verdict.failed || verdict.old_lost;
    }
    if (!team.leader()) return;
    if (audits) {
      verdict.suspicions = static_cast<Size>(docket->suspicions);
      docket->served = round.tail;
      docket->flagged = 0;
      docket->suspicions = 0;
    }
    conclude(verdict);
  }

 private:
  CHECKMAT_SHARED void conclude(GemmVerdict verdict) const {
    if (continues) verdict.merge(docket->so_far);
    if (!is_last) {
      docket->so_far = verdict;
      return;
    }
    if (verdict.found.wrong > 0 && !is_replay) {
      verdict.place = problem.numbering.place(verdict.found.first);
      docket->wrong = verdict.found.first + 1;
      verdict.persistent = verdict.persistent || docket->wrong == docket->wrong_before;
    }
    if (answer != nullptr) {
      *answer = verdict;
    } else if (receipt.ledger != nullptr) {
      receipt.post(verdict, *docket);
    } else {
      docket->log.add(verdict);
    }
  }
};

}  // namespace checkmat::detail
