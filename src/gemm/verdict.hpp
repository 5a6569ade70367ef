#pragma once

#include <cstdint>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/ops/detail/verdict_counts.hpp>

#include "gemm/problem.hpp"

namespace checkmat::detail {

/// What a look at some elements found.
struct GemmTally {
  Size queued = 0;  ///< tiles that were queued to be computed again
  Size wrong = 0;
  Size unknown = 0;     ///< elements that cannot be judged
  Size first = no_row;  ///< the number of the first wrong element
  double gap = 0;       ///< the largest of a wrong element; infinite for NaN
  double tolerance = 0;

  CHECKMAT_SHARED void merge(const GemmTally& other) {
    queued += other.queued;
    wrong += other.wrong;
    unknown += other.unknown;
    first = least(first, other.first);
    gap = greatest(gap, other.gap);
    tolerance = greatest(tolerance, other.tolerance);
  }
};

/// How a dense product ended.
struct GemmVerdict {
  GemmTally found;
  Size suspicions = 0;  ///< strips of tiles with a suspicious checksum
  bool persistent = false;
  bool failed = false;
  bool old_lost = false;    ///< the saved copy of C does not match its digest
  Place place{-1, -1, -1};  ///< of the first wrong element, in the caller's C

  CHECKMAT_SHARED void merge(const GemmVerdict& other) {
    found.merge(other.found);
    suspicions += other.suspicions;
    persistent = persistent || other.persistent;
    failed = failed || other.failed;
    old_lost = old_lost || other.old_lost;
  }

  [[nodiscard]] CHECKMAT_SHARED bool faulty() const { return found.wrong > 0 || old_lost; }

  [[nodiscard]] CHECKMAT_SHARED Status status() const {
    if (failed) return Status::failed;
    if (found.unknown > 0) return Status::unchecked;
    return found.wrong > 0 ? Status::corrected : Status::clean;
  }

  [[nodiscard]] CHECKMAT_SHARED Size cleared() const { return status() == Status::clean ? suspicions : 0; }
};

/// The verdicts of a plan's asynchronous products.
struct GemmLog {
  static constexpr Size capacity = 16;

  VerdictCounts counts;
  GemmVerdict latest[capacity];  ///< finding k is at k mod capacity

  CHECKMAT_SHARED void add(const GemmVerdict& verdict) {
    counts.add(verdict.status(), verdict.cleared());
    if (verdict.faulty()) latest[counts.findings++ % capacity] = verdict;
  }
};

/// Some products, and the arithmetic in them.
struct Workload {
  Size calls = 0;
  double flops = 0;
};

/// The values of Status.
inline constexpr int statuses = 4;

/// What a plan's kernels keep between launches. It starts as zeros.
struct Docket {
  std::uint64_t queued = 0;      ///< tiles, ever
  std::uint64_t served = 0;      ///< the same, as it stood when the last audit ended
  std::uint64_t flagged = 0;     ///< tiles that the checksums have queued since
  std::uint64_t suspicions = 0;  ///< and their strips
  Size wrong = 0;         ///< 1 + the number of the first wrong element in the latest product; 0 for none
  Size wrong_before = 0;  ///< the same for the product before it
  Digest saving = 0;      ///< of the old C, while it is copied
  Digest saved = 0;       ///< of the finished copy
  GemmVerdict so_far;     ///< of a product that is checked in parts
  GemmLog log;
  Workload posted[statuses];  ///< to a GemmLedger
  Size posted_findings = 0;

  /// Begins the verdict on a new product.
  CHECKMAT_SHARED void open() {
    wrong_before = wrong;
    wrong = 0;
    saved = saving;
    saving = 0;
  }
};

/// Forgets a product that an exception cut short.
struct DropUnfinished {
  Docket* docket = nullptr;

  [[nodiscard]] CHECKMAT_SHARED static Size work() { return 1; }

  CHECKMAT_SHARED void operator()(Size /*item*/) const {
    docket->served = docket->queued;
    docket->flagged = 0;
    docket->suspicions = 0;
    docket->saving = 0;
  }
};

/// Counts a product for which there is nothing to look at.
struct LogVerdict {
  GemmLog* log = nullptr;
  Status status = Status::unchecked;

  [[nodiscard]] CHECKMAT_SHARED static Size work() { return 1; }
  CHECKMAT_SHARED void operator()(Size /*item*/) const { log->counts.add(status, 0); }
};

}  // namespace checkmat::detail
