#pragma once

// Repair of stored data without a second copy. The 64-bit words are dealt into `width` columns, word i into
// column i mod width. Each column keeps the XOR and the digest of its words: the XOR gives the damaged bits
// and the digest the damaged word. So one word a column can be rebuilt, and with it any run of up to `width`
// words.

#include <concepts>
#include <cstdint>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/check/detail/finding.hpp>
#include <checkmat/core/detail/team.hpp>

namespace checkmat::detail {

/// What a scrub found.
struct Damage {
  Size repaired = 0;         ///< columns put right
  Size lost = 0;             ///< columns with more damage than parity can undo
  Size first_word = no_row;  ///< the first word of data that was rebuilt

  CHECKMAT_SHARED void merge(const Damage& other) {
    repaired += other.repaired;
    lost += other.lost;
    first_word = least(first_word, other.first_word);
  }

  [[nodiscard]] CHECKMAT_SHARED bool any() const { return repaired + lost > 0; }

  /// Empty if nothing was damaged.
  [[nodiscard]] CHECKMAT_SHARED Finding finding(Site site) const {
    if (!any()) return {};
    return {.evidence = Evidence::stored_data,
            .site = site,
            .action = lost > 0 ? Action::gave_up : Action::restored,
            .place = first_word};
  }
};

/// `count` words of data, followed in memory by `width` XORs and `width` digests.
struct Parity {
  std::uint64_t* words = nullptr;
  Size count = 0;
  Size width = 0;

  /// Columns of about `depth` words, and never so few that a tile or a burst hits one twice: 512 are more
  /// than any burst spans, and no burst's stride leads from a word to the 167th after it. An odd number of
  /// 128-byte lines a row keeps a column from crowding one cache set.
  [[nodiscard]] static Size width_for(Size count, Size depth) {
    constexpr Size narrowest = 167;
    if (count <= narrowest * depth) return least(count, narrowest);
    return (divide_up(greatest<Size>(divide_up(count, depth), 512), 16) | 1) * 16;
  }

  [[nodiscard]] CHECKMAT_SHARED std::uint64_t* xors() const { return words + count; }
  [[nodiscard]] CHECKMAT_SHARED Digest* digests() const { return words + count + width; }

  /// Records the data as it stands.
  CHECKMAT_SHARED void seal(Team auto& team) const {
    team.for_each(width, [&](Size column) { record(column, sum(column)); });
  }

  /// Writes read(i) to each word i and seals it in the same pass. `see(i, word)` is shown each.
  CHECKMAT_SHARED void fill(Team auto& team, std::invocable<Size> auto&& read,
                            std::invocable<Size, std::uint64_t> auto&& see) const {
    team.for_each(width, [&](Size column) {
      record(column, sum(column, read, [&](Size i, std::uint64_t word) {
               store_as(words + i, word);
               see(i, word);
             }));
    });
  }

  /// Finds and repairs damage to the data, the XORs and the digests.
  CHECKMAT_SHARED Damage scrub(Team auto& team) const {
    Damage damage;
    team.for_each(width, [&](Size column) {
      const Sums seen = sum(column);
      const std::uint64_t flipped = seen.parity ^ xors()[column];
      const Digest excess = seen.digest - digests()[column];
      if (flipped == 0 && excess == 0) return;
      if (flipped == 0 || excess == 0) {
        // One of the two records is damaged. If it was the data after all, the digest of its reader tells.
        record(column, seen);
        ++damage.repaired;
      } else if (const Size word = rebuild(column, flipped, excess); word != no_row) {
        damage.merge({.repaired = 1, .lost = 0, .first_word = word});
      } else {
        ++damage.lost;
      }
    });
    return team.reduce(damage);
  }

 private:
  struct Sums {
    std::uint64_t parity = 0;
    Digest digest = 0;
  };

  [[nodiscard]] CHECKMAT_SHARED Sums sum(Size column) const {
    return sum(column, [&](Size i) { return load_as<std::uint64_t>(words + i); }, [](Size, std::uint64_t) {});
  }

  CHECKMAT_SHARED Sums sum(Size column, std::invocable<Size> auto&& read,
                           std::invocable<Size, std::uint64_t> auto&& see) const {
    constexpr int in_flight = 6;
    Sums sums;
    CHECKMAT_NO_UNROLL
    for (Size first = column; first < count; first += in_flight * width) {
      std::uint64_t batch[in_flight];
      for (int k = 0; k < in_flight; ++k)
        batch[k] = read(first + k * width < count ? first + k * width : first);
      for (int k = 0; k < in_flight; ++k) {
        if (const Size i = first + k * width; i < count) {
          see(i, batch[k]);
          sums.parity ^= batch[k];
          sums.digest += Key{i}.of(batch[k]);
        }
      }
    }
    return sums;
  }

  CHECKMAT_SHARED void record(Size column, const Sums& sums) const {
    xors()[column] = sums.parity;
    digests()[column] = sums.digest;
  }

  [[nodiscard]] CHECKMAT_SHARED Size rebuild(Size column, std::uint64_t flipped, Digest excess) const {
    for (Size i = column; i < count; i += width) {
      const auto word = load_as<std::uint64_t>(words + i);
      if (const Key key{i}; key.of(word) - key.of(word ^ flipped) == excess) {
        store_as(words + i, word ^ flipped);
        return i;
      }
    }
    return no_row;
  }
};

/// Parity::scrub as a program.
struct Scrub {
  using Result = Damage;
  Parity parity;

  CHECKMAT_SHARED Result operator()(Team auto& team) const { return parity.scrub(team); }
};

}  // namespace checkmat::detail
