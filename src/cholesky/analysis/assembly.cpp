#include "cholesky/analysis/assembly.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>

#include <checkmat/core/error.hpp>

#include "cholesky/analysis/parallel.hpp"

namespace checkmat::detail {
namespace {

/// A set of the matrix's rows, a bit for each. All that it does takes time in proportion to its members.
class RowSet {
 public:
  explicit RowSet(Index rows) : words_(rows / 64 + 1), ranks_(words_.size()) {}

  void insert(Index row) {
    std::uint64_t& word = words_[row >> 6];
    if (word == 0) used_.push_back(row >> 6);
    word |= std::uint64_t{1} << (row & 63);
  }

  /// Writes the members in ascending order.
  void list(Index* rows) {
    std::ranges::sort(used_);
    Index count = 0;
    for (const Index w : used_) {
      ranks_[w] = count;
      for (std::uint64_t rest = words_[w]; rest != 0; rest &= rest - 1) {
        rows[count++] = 64 * w + std::countr_zero(rest);
      }
    }
  }

  /// Where list() put a member.
  [[nodiscard]] Index rank(Index row) const {
    return ranks_[row >> 6] + std::popcount(words_[row >> 6] & ((std::uint64_t{1} << (row & 63)) - 1));
  }

  void clear() {
    for (const Index w : used_) words_[w] = 0;
    used_.clear();
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<Index> ranks_;
  std::vector<Index> used_;
};

/// Calls `visit(source, row)` for the entries that go into a column.
template <std::invocable<Index, Index> Visit>
void for_entries(const Pattern& pattern, const Tree& tree, Index column, const Visit& visit) {
  const Index given = tree.permutation[column];
  for (Index k = pattern.offsets[given], end = pattern.offsets[given + 1]; k < end; ++k) {
    const Index row = tree.position[pattern.columns[k]];
    if (row >= column) visit(pattern.sources[k], row);
  }
}

/// Where the entries of each front begin, and where the last one's end.
std::vector<Index> count_entries(const Pattern& pattern, const Tree& tree, int threads) {
  auto counts = long_vector<Index>(pattern.rows, threads);
  for_ranges(pattern.rows, threads, [&](Index begin, Index end, int) {
    for (Index i = begin; i < end; ++i) {
      const Index column = tree.position[i];
      Index count = 0;
      for (Index k = pattern.offsets[i]; k < pattern.offsets[i + 1]; ++k) {
        count += static_cast<int>(tree.position[pattern.columns[k]] >= column) &
                 static_cast<int>(pattern.sources[k] >= 0);
      }
      counts[column] = count;
    }
  });
  std::vector<Index> starts{0};
  starts.reserve(tree.fronts.size() + 1);
  for (const Front& front : tree.fronts) {
    const auto first = counts.begin() + front.first;
    starts.push_back(std::accumulate(first, first + front.pivots, starts.back()));
  }
  return starts;
}

/// One thread's maker of the tables of a front, whose children have theirs.
class alignas(64) FrontTabler {
 public:
  FrontTabler(const Pattern& pattern, const Tree& tree, FrontAssembly& assembly)
      : pattern_{pattern}, tree_{tree}, assembly_{assembly}, below_{pattern.rows} {}

  void fill(const Front& front, Index first_entry) {
    gather(front);
    below_.list(assembly_.rows.data() + front.list);
    cut(front);
    place_entries(front, first_entry);
    below_.clear();
  }

 private:
  [[nodiscard]] std::span<const Index> update_rows(Index child) const {
    const Front& front = tree_.fronts[child];
    return std::span{assembly_.rows}.subspan(front.list, front.below);
  }

  [[nodiscard]] Index front_row(const Front& front, Index row) const {
    return row < front.first + front.pivots ? row - front.first : front.pivots + below_.rank(row);
  }

  /// Collects the rows below, and the entries, as yet with the matrix's rows.
  void gather(const Front& front) {
    const Index end = front.first + front.pivots;
    entries_.clear();
    for (Index j = 0; j < front.pivots; ++j) {
      for_entries(pattern_, tree_, front.first + j, [&](Index source, Index row) {
        if (row >= end) below_.insert(row);
        if (source >= 0) entries_.push_back({source, row, j});
      });
    }
    for (Index c = 0; c < front.children; ++c) {
      for (const Index row : update_rows(front.first_child + c)) {
        if (row >= end) below_.insert(row);
      }
    }
  }

  void cut(const Front& front) {
    for (Index c = 0; c < front.children; ++c) {
      Cut* cuts = assembly_.cuts.data() + front.cuts + Size{c} * front.row_tiles();
      for (const Index row : update_rows(front.first_child + c)) {
        const Index i = front_row(front, row);
        const Index tile = front.tile_of(i);
        cuts[tile].mask |= std::uint64_t{1} << (i - front.tile_start(tile));
      }
      for (Index t = 1; t < front.row_tiles(); ++t) {
        cuts[t].first = cuts[t - 1].first + std::popcount(cuts[t - 1].mask);
      }
    }
  }

  /// Sorts the entries by tile. Each tile's offset moves from its end down to its beginning.
  void place_entries(const Front& front, Index first_entry) {
    const auto offsets = std::span{assembly_.tile_entries}.subspan(front.tiles, front.panel_tiles());
    const auto offset_of = [&](const FrontEntry& entry) -> Index& {
      return offsets[front.tile_number(front.tile_of(entry.row), entry.col / front_tile)];
    };
    for (FrontEntry& entry : entries_) {
      entry.row = front_row(front, entry.row);
      ++offset_of(entry);
    }
    offsets[0] += first_entry;
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    for (Size k = std::ssize(entries_) - 1; k >= 0; --k)
      assembly_.entries[--offset_of(entries_[k])] = entries_[k];
  }

  const Pattern& pattern_;
  const Tree& tree_;
  FrontAssembly& assembly_;
  RowSet below_;
  std::vector<FrontEntry> entries_;
};

}  // namespace

FrontAssembly make_assembly(const Pattern& pattern, const Tree& tree, const StoreLayout& layout,
                            int threads) {
  if (layout.tiles >= std::numeric_limits<Index>::max()) {
    throw OutOfMemory{"the factor has " + std::to_string(layout.panels) + " elements, too many to index"};
  }
  threads = threads_for(std::ssize(pattern.columns) + layout.rows, threads);
  const std::vector<Index> starts = count_entries(pattern, tree, threads);
  FrontAssembly assembly{long_vector<Index>(layout.rows, threads), long_vector<Cut>(layout.cuts, threads),
                         long_vector<Index>(layout.tiles + 1, threads),
                         long_vector<FrontEntry>(starts.back(), threads)};
  assembly.tile_entries.back() = starts.back();

  std::vector<FrontTabler> tablers(threads, FrontTabler{pattern, tree, assembly});
  for (std::size_t s = 0; s + 1 < tree.stages.size(); ++s) {
    const Index first = tree.stages[s];
    const Index last = tree.stages[s + 1] - 1;
    const Size steps = tree.fronts[last].list - tree.fronts[first].list + starts[last + 1] - starts[first];
    // All threads or one: OpenMP ends the threads that a smaller team leaves out.
    const int team = threads_for(steps, threads) > 1 ? threads : 1;
    for_ranges(last + 1 - first, team, [&](Index begin, Index end, int thread) {
      for (Index f = first + begin; f < first + end; ++f) tablers[thread].fill(tree.fronts[f], starts[f]);
    });
  }
  return assembly;
}

}  // namespace checkmat::detail
