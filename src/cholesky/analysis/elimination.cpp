#include "cholesky/analysis/elimination.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "cholesky/analysis/parallel.hpp"

namespace checkmat::detail {
namespace {

std::vector<Index> invert(const std::vector<Index>& order, int threads) {
  auto position = long_vector<Index>(std::ssize(order), threads);
  for_ranges(static_cast<Index>(order.size()), threads, [&](Index begin, Index end, int) {
    for (Index k = begin; k < end; ++k) position[order[k]] = k;
  });
  return position;
}

/// A forest that grows column by column, with path compression (Liu).
struct Forest {
  std::vector<Index> parent;
  std::vector<Index> ancestor;

  void add(Index k) { parent[k] = ancestor[k] = -1; }

  /// Hangs the tree that holds column i < k below k, the latest.
  void link(Index i, Index k) {
    for (Index above = 0; (above = ancestor[i]) != k; i = above) {
      ancestor[i] = k;
      if (above >= 0) continue;
      parent[i] = k;
      return;
    }
  }
};

/// Each thread makes the forest of one block of columns. It connects what the block's own entries do, so a
/// second pass needs only its edges and the entries between blocks, which are few after a dissection.
std::vector<Index> find_parents(const Pattern& pattern, const std::vector<Index>& order, int threads) {
  const Index n = pattern.rows;
  const std::vector<Index> position = invert(order, threads);
  Forest forest{long_vector<Index>(n, threads), long_vector<Index>(n, threads)};
  auto reaches_before =
      long_vector<Index>(n, threads);  // its block's first column, if a row has earlier ones
  auto child = long_vector<Index>(n, threads);
  auto sibling = long_vector<Index>(n, threads);
  for_blocks(n, threads, threads, [&](Index begin, Index end, int) {
    for (Index k = begin; k < end; ++k) {
      forest.add(k);
      child[k] = -1;
      for (const Index column : pattern.row(order[k])) {
        if (const Index i = position[column]; i < begin) {
          reaches_before[k] = begin;
        } else if (i < k) {
          forest.link(i, k);
        }
      }
    }
    for (Index k = begin; k < end; ++k) {
      if (forest.parent[k] >= 0) sibling[k] = std::exchange(child[forest.parent[k]], k);
    }
  });
  if (threads == 1) return std::move(forest.parent);

  for (Index k = 0; k < n; ++k) {
    forest.add(k);
    for (Index i = child[k]; i >= 0; i = sibling[i]) forest.link(i, k);
    if (reaches_before[k] == 0) continue;
    for (const Index column : pattern.row(order[k])) {
      if (position[column] < reaches_before[k]) forest.link(position[column], k);
    }
  }
  return std::move(forest.parent);
}

/// The place of each column in the postorder.
std::vector<Index> postorder(const std::vector<Index>& parent, int threads) {
  const auto n = static_cast<Index>(parent.size());
  auto descendants = long_vector<Index>(n, threads);
  auto heaviest = long_vector<Index>(n, threads);
  for (Index k = 0; k < n; ++k) {
    const Index p = parent[k];
    if (p < 0) continue;
    if (descendants[p] == 0 || descendants[k] >= descendants[heaviest[p]]) heaviest[p] = k;
    descendants[p] += descendants[k] + 1;
  }
  auto place = long_vector<Index>(n, threads);
  auto room = long_vector<Index>(n, threads);  // where the subtrees of the children yet to be placed end
  for (Index k = n - 1, room_for_roots = n; k >= 0; --k) {
    if (const Index p = parent[k]; p >= 0 && heaviest[p] == k) {
      place[k] = place[p] - 1;
    } else {
      Index& end = p < 0 ? room_for_roots : room[p];
      place[k] = end - 1;
      end -= descendants[k] + 1;
    }
    if (descendants[k] > 0) room[k] = place[k] - descendants[heaviest[k]] - 1;
  }
  return place;
}

/// Row i of L is the union of the paths from its entries in A up to i. Add 1 at each entry, and take 1 from
/// where successive entries' paths meet and from i's parent: then the sum over a subtree says whether its
/// root is in the row (Gilbert, Ng and Peyton). Paths are followed in O(log n) steps, along runs of last
/// children, so the rows are independent.
std::vector<Index> count_columns(const Pattern& pattern, const Elimination& tree, int threads) {
  const Index n = pattern.rows;
  const std::vector<Index> position = invert(tree.order, threads);
  auto top = long_vector<Index>(n, threads);
  for (Index k = n - 1; k >= 0; --k) top[k] = tree.parent[k] == k + 1 ? top[k + 1] : k;

  auto counts = long_vector<Index>(n, threads);
  const auto add = [&](Index k, Index change) {
    std::atomic_ref{counts[k]}.fetch_add(change, std::memory_order_relaxed);
  };
  for_ranges(n, threads, [&](Index begin, Index end, int) {
    std::vector<Index> entries;
    for (Index i = begin; i < end; ++i) {
      const auto row = pattern.row(tree.order[i]);
      if (entries.size() < row.size()) entries.resize(row.size());
      Index length = 0;
      for (const Index column : row) {
        entries[length] = position[column];
        length += position[column] <= i ? 1 : 0;
      }
      std::sort(entries.begin(), entries.begin() + length);
      add(entries[0], 1);
      for (Index k = 1; k < length; ++k) {
        Index meeting = entries[k - 1];
        while (top[meeting] < entries[k]) meeting = tree.parent[top[meeting]];
        if (meeting <= entries[k]) continue;  // the earlier path runs through this entry
        add(entries[k], 1);
        add(meeting, -1);
      }
    }
  });
  for (Index k = 0; k < n; ++k) {
    if (tree.parent[k] >= 0) counts[tree.parent[k]] += counts[k] - 1;
  }
  return counts;
}

}  // namespace

Elimination eliminate(const Pattern& pattern, const std::vector<Index>& order, int threads) {
  const Index n = pattern.rows;
  const std::vector<Index> parent = find_parents(pattern, order, threads);
  const std::vector<Index> place = postorder(parent, threads);
  Elimination tree{long_vector<Index>(n, threads), long_vector<Index>(n, threads), {}};
  for_ranges(n, threads, [&](Index begin, Index end, int) {
    for (Index k = begin; k < end; ++k) {
      tree.order[place[k]] = order[k];
      tree.parent[place[k]] = parent[k] < 0 ? -1 : place[parent[k]];
    }
  });
  tree.counts = count_columns(pattern, tree, threads);
  return tree;
}

}  // namespace checkmat::detail
