#pragma once

// Exact digests. A digest is a sum modulo 2⁶⁴ of words times odd, pseudo-random keys of their positions, so
// threads may add their shares in any order. A change within one 32-bit word always shows; any other change
// shows unless the keys cancel, which has a chance of about 2⁻³¹.

#include <cstdint>

#include <checkmat/core/arithmetic.hpp>

namespace checkmat::detail {

using Digest = std::uint64_t;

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

  /// A matrix entry, for the price of one word. Padding (0 in column −1) gives 0.
  template <Real T>
  [[nodiscard]] CHECKMAT_SHARED Digest of(T value, Index column) const {
    const std::uint64_t bits = to_bits(value);
    const std::uint32_t place = static_cast<std::uint32_t>(column) + 1U;
    if constexpr (sizeof(T) == 4) {
      return pair(static_cast<std::uint32_t>(bits), place);
    } else {
      return pair(static_cast<std::uint32_t>(bits) + place * 0x27D4EB2FU,
                  static_cast<std::uint32_t>(bits >> 32));
    }
  }

 private:
  [[nodiscard]] CHECKMAT_SHARED Digest pair(std::uint32_t low, std::uint32_t high) const {
    return Digest{low} * low_ + Digest{high} * high_;
  }

  std::uint32_t low_;
  std::uint32_t high_;
};

/// The two offsets of row or slice `index`, under other keys than the entries.
CHECKMAT_SHARED Digest offsets_digest(Size index, Size begin, Size end) {
  return Key{~(2 * index)}.of(begin) + Key{~(2 * index + 1)}.of(end);
}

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
