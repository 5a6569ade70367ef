#pragma once

// The steps of a cycle hand their digests on in the back end's memory, so the host need not wait between
// them.

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/check/detail/finding.hpp>

namespace checkmat::detail {

/// What a step leaves beside its vector.
struct StepRecord {
  Digest digest = 0;  ///< of the vector, as it was written
  double scale = 1;   ///< what a normalising step multiplied by
  Evidence evidence = Evidence::none;
  bool suspicious = false;  ///< its product needs an audit
};

/// The digest that a step's inputs must add up to.
struct Provenance {
  Digest known = 0;
  const StepRecord* recorded[3] = {};

  [[nodiscard]] CHECKMAT_SHARED Digest sum() const {
    Digest total = known;
    for (const StepRecord* record : recorded) total += record == nullptr ? 0 : record->digest;
    return total;
  }
};

/// The books of one step.
struct StepBooks {
  Ledger<true> ledger;
  Digest written = 0;

  CHECKMAT_SHARED void merge(const StepBooks& other) {
    ledger.merge(other.ledger);
    written += other.written;
  }
};

}  // namespace checkmat::detail
