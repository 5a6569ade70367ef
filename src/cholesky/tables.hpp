#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/core/detail/team.hpp>

#include "cholesky/analysis/assembly.hpp"

namespace checkmat::detail {

/// A Pattern and its order of elimination, as kernels see them.
struct PatternTables {
  Index rows = 0;
  Index entries = 0;
  const Index* offsets = nullptr;
  const Index* columns = nullptr;
  const Index* sources = nullptr;  ///< null if the values are in_order()
  const Index* mirrors = nullptr;  ///< null if one triangle is stored
  const Index* next = nullptr;
  const Index* position = nullptr;

  /// Whether the caller's values are exactly the entries, one after another.
  [[nodiscard]] CHECKMAT_SHARED bool in_order() const { return sources == nullptr; }
  [[nodiscard]] CHECKMAT_SHARED Index source(Index entry) const {
    return in_order() ? entry : sources[entry];
  }

  /// The entry of row i in column j, which exists.
  [[nodiscard]] CHECKMAT_SHARED Index find(Index i, Index j) const {
    return last_not_above(columns, offsets[i], offsets[i + 1], j);
  }
  [[nodiscard]] CHECKMAT_SHARED Index row_of(Index entry) const {
    return last_not_above(offsets, 0, rows, entry);
  }

 private:
  CHECKMAT_SHARED static Index last_not_above(const Index* sorted, Index begin, Index end, Index value) {
    while (end - begin > 1) {
      const Index middle = begin + (end - begin) / 2;
      (sorted[middle] <= value ? begin : end) = middle;
    }
    return begin;
  }
};

struct alignas(16) TableWords {
  std::uint64_t low;
  std::uint64_t high;
};

struct DigestTally {
  Digest digest = 0;
  CHECKMAT_SHARED void merge(const DigestTally& other) { digest += other.digest; }
};

/// Tables and the digest that they should have. No kernel follows an index before this holds.
struct TableSeal {
  const TableWords* words = nullptr;
  Index count = 0;  ///< 0 verifies nothing
  Digest expected = 0;
  Index first = 0;  ///< the number of the word that `words` points to

  [[nodiscard]] CHECKMAT_SHARED static Digest digest(Size i, TableWords pair) {
    return Key{2 * i}.of(pair.low) + Key{2 * i + 1}.of(pair.high);
  }

  /// Zero if the tables are whole.
  [[nodiscard]] CHECKMAT_SHARED Digest damage(Team auto& team) const {
    if (count == 0) return 0;
    DigestTally tally;
    team.stream(
        count, tally, [&](Index i) { return words[i]; },
        [&](DigestTally& sum, Index i, TableWords pair) { sum.digest += digest(first + i, pair); });
    return team.reduce(tally).digest - expected;
  }
};

/// All of a solver's tables in one block of the host's memory. The back end has a copy, which is restored
/// from this one. What a solve reads comes first.
class TableImage {
 public:
  TableImage() = default;
  TableImage(const Pattern& pattern, const Tree& tree, const StoreLayout& layout,
             const FrontAssembly& assembly, std::span<const std::byte> engine, int threads);

  [[nodiscard]] const TableWords* data() const { return words_.get(); }
  [[nodiscard]] Size size() const { return begin_.back(); }

  /// Each takes the place of a copy of data().
  [[nodiscard]] PatternTables pattern(const TableWords* copy) const;
  [[nodiscard]] FrontTables fronts(const TableWords* copy) const;
  [[nodiscard]] const Size* updates(const TableWords* copy) const { return part<Size>(copy, updates_part); }
  [[nodiscard]] const std::byte* engine(const TableWords* copy) const {
    return part<std::byte>(copy, engine_part);
  }
  [[nodiscard]] TableSeal factor_seal(const TableWords* copy) const;
  [[nodiscard]] TableSeal solve_seal(const TableWords* copy) const;

  /// The image is cut into chunks, so that only a damaged one need be restored.
  static constexpr Size chunk_words = 1 << 15;
  [[nodiscard]] Size chunks() const { return divide_up(size(), chunk_words); }
  [[nodiscard]] TableSeal chunk_seal(const TableWords* copy, Size first, Size end) const;

 private:
  enum Part : std::uint8_t {
    offsets_part,
    columns_part,
    sources_part,
    next_part,
    position_part,
    fronts_part,
    rows_part,
    cuts_part,
    engine_part,
    mirrors_part,  // the first that only a factorisation reads
    tile_entries_part,
    entries_part,
    updates_part,
    parts
  };

  template <Plain U>
  [[nodiscard]] const U* part(const TableWords* copy, Part which) const {
    const Size begin = begin_.at(which);
    return begin == begin_.at(which + 1U) ? nullptr : reinterpret_cast<const U*>(copy + begin);
  }

  std::unique_ptr<TableWords[]> words_;
  std::array<Size, parts + 1> begin_{};
  Index rows_ = 0;
  Index entries_ = 0;
  Index fronts_ = 0;
  Digest solve_digest_ = 0;
  std::vector<Digest> digests_{0};  ///< of the chunks before each, and of all
};

}  // namespace checkmat::detail
