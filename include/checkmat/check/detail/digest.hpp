#pragma once

// Exact digests. A digest is a sum modulo 2⁶⁴ of words times odd, pseudo-random keys of their positions, so
// threads may add their shares in any order. A change within one 32-bit word always shows; any other change
// shows unless the keys cancel, which has a chance of about 2⁻³¹.

#include <cstdint>

#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat::detail {

using Digest = std::uint64_t;

/// The SplitMix64 finaliser.
CHECKMAT_SHARED constexpr std::uint64_t scramble(std::uint64_t z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

/// The digest of the words that one thread reads in a fixed order, such as a matrix row. Within a batch each
/// slot has constant multipliers, so an entry costs three integer operations and only the whole run needs a
/// Key.
class RunDigest {
 public:
  /// Where the run lies, as its offsets were read.
  template <Word T>
  CHECKMAT_SHARED void add_offsets(T begin, T end) {
    add(-1, begin, 0);
    add(-2, end, 0);
    next_batch();
  }

  template <Word T>
  CHECKMAT_SHARED void add(int slot, T value, Index index) {
    const std::uint64_t multipliers = scramble(static_cast<std::uint64_t>(slot) + 3) | 0x100000001ULL;
    const std::uint64_t bits = to_bits(value);
    auto low = static_cast<std::uint32_t>(bits);
    auto high = static_cast<std::uint32_t>(index);
    if constexpr (sizeof(T) == 8) {
      low += high * 0x27D4EB2FU;
      high = static_cast<std::uint32_t>(bits >> 32);
    }
    sum_ += Digest{low} * static_cast<std::uint32_t>(multipliers);
    sum_ += Digest{high} * static_cast<std::uint32_t>(multipliers >> 32);
  }

  CHECKMAT_SHARED void next_batch() { sum_ *= 0x9E3779B5U; }

  /// A batch of one entry.
  template <Word T>
  CHECKMAT_SHARED void append(T value, Index index) {
    add(0, value, index);
    next_batch();
  }

  [[nodiscard]] CHECKMAT_SHARED Digest sum() const { return sum_; }

 private:
  Digest sum_ = 0;
};

/// The multipliers of one position. They are not linear in it, or equal flips at a fixed stride would cancel.
class Key {
 public:
  CHECKMAT_SHARED explicit Key(Size position) {
    const std::uint32_t spread = static_cast<std::uint32_t>(position) * 0x9E3779B1U;
    low_ = ((spread ^ (spread >> 15)) | 1U) * 0x85EBCA6BU;
    high_ = low_ * 0xC2B2AE35U;
  }

  template <Word T>
  [[nodiscard]] CHECKMAT_SHARED Digest of(T word) const {
    const std::uint64_t bits = to_bits(word);
    return pair(static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32));
  }

  /// The digest of a run, placed at this position. No change in it is lost, since the key is odd.
  [[nodiscard]] CHECKMAT_SHARED Digest of(const RunDigest& run) const { return run.sum() * low_; }

 private:
  [[nodiscard]] CHECKMAT_SHARED Digest pair(std::uint32_t low, std::uint32_t high) const {
    return Digest{low} * low_ + Digest{high} * high_;
  }

  std::uint32_t low_;
  std::uint32_t high_;
};

/// Double-entry books for a solver's vectors: the digests that the writers saw, less those that the readers
/// saw. Merged over a team the balance is 0, unless a word changed in between. `Ledger<false>` costs nothing.
template <bool Checked>
struct Ledger {
  Digest balance = 0;
  std::uint32_t wrong = 0;  ///< nonzero once an arithmetic check has failed

  CHECKMAT_SHARED void expect(Digest written) { balance += written; }
  CHECKMAT_SHARED void read(Digest seen) { balance -= seen; }
  CHECKMAT_SHARED void require(bool holds) { wrong |= holds ? 0U : 1U; }

  CHECKMAT_SHARED void merge(const Ledger& other) {
    balance += other.balance;
    wrong |= other.wrong;
  }
};

template <>
struct Ledger<false> {
  static constexpr Digest balance = 0;
  static constexpr std::uint32_t wrong = 0;

  CHECKMAT_SHARED void expect(Digest) {}
  CHECKMAT_SHARED void read(Digest) {}
  CHECKMAT_SHARED void require(bool) {}
  CHECKMAT_SHARED void merge(const Ledger&) {}
};

}  // namespace checkmat::detail
