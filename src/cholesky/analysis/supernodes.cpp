#include "cholesky/analysis/supernodes.hpp"

#include <algorithm>
#include <utility>

#include "cholesky/analysis/parallel.hpp"

namespace checkmat::detail {
namespace {

/// What things cost on a GPU, in flops.
namespace cost {
constexpr double update_element = 200;  ///< written by a front, and read by its parent
constexpr double stored_zero = 1000;    ///< its memory, and its traffic in every solve
constexpr double front = 16e3;          ///< the latency of any front
constexpr double thin_front = 128e3;    ///< that of one too thin to keep a block of threads busy
constexpr double thin_link = 512e3;     ///< that of a thin one in a chain, where it takes a stage too
constexpr double stage = 30e6;          ///< a stage that is nearly empty
}  // namespace cost

constexpr Index thin_front_pivots = 16;
constexpr Index thin_link_pivots = 32;
constexpr Index trimmed_pivots = 48;  ///< the most that a front takes on to save a stage
constexpr Index wide_pivots =
    64;  ///< from so many, siblings gain more by running side by side than by a merge,
constexpr Index like_widths = 3;  ///< if they are within this factor of each other

/// A supernode while it grows.
struct Growing : Supernode {
  Index child = -1;
  Index sibling = -1;
  bool merged = false;  ///< into its parent
  double zeros = 0;
};

/// The zeros that a child's columns gain in its parent.
double new_zeros(const Growing& child, const Growing& parent) {
  return static_cast<double>(child.pivots) * (parent.pivots + parent.below - child.below);
}

/// The zeros that the child has already count too. Along a chain, that ends each front where the cost per
/// column is least.
bool pays_to_merge(const Growing& child, const Growing& parent, bool only_child) {
  const double zeros = new_zeros(child, parent);
  if (zeros == 0) return true;
  const double below = child.below;
  const double flops_per_zero = below + child.pivots + parent.pivots + parent.below;
  const Index pivots = child.pivots + parent.pivots;
  const double latency = only_child && pivots <= thin_link_pivots ? cost::thin_link
                         : pivots <= thin_front_pivots            ? cost::thin_front
                                                                  : cost::front;
  return (child.zeros + zeros) * (cost::stored_zero + flops_per_zero) <=
         latency + cost::update_element * below * below / 2;
}

/// The fewest pivots of a child that stays apart from its parent, whatever it costs. A merge would put its
/// pivots after its sibling's, and a panel wastes the square of its pivots above the diagonal.
Size pivots_kept_apart(const std::vector<Growing>& runs, const Growing& parent) {
  Size widest = 0;
  Size second = 0;
  for (Index c = parent.child; c >= 0; c = runs[c].sibling) {
    second = std::max(second, std::min<Size>(widest, runs[c].pivots));
    widest = std::max<Size>(widest, runs[c].pivots);
  }
  return second >= wide_pivots && second * like_widths >= widest ? second : widest + 1;
}

/// The runs of only children that have the same rows below them.
std::vector<Growing> find_runs(const Elimination& tree, std::vector<Index>& of_column, int threads) {
  const auto n = static_cast<Index>(tree.parent.size());
  Index count = 0;
  for (Index k = 0; k < n; ++k) {
    const Index p = tree.parent[k];
    const bool goes_on = p == k + 1 && of_column[p] == 0 && tree.counts[k] == tree.counts[p] + 1;
    if (p >= 0) ++of_column[p];  // until its turn, it counts children
    of_column[k] = count;
    count += goes_on ? 0 : 1;
  }
  auto runs = long_vector<Growing>(count, threads);
  for (Index k = 0; k < n; ++k) {
    Growing& run = runs[of_column[k]];
    ++run.pivots;
    if (k + 1 < n && of_column[k + 1] == of_column[k]) continue;
    run.below = tree.counts[k] - 1;
    if (tree.parent[k] < 0) continue;
    run.parent = of_column[tree.parent[k]];
    run.sibling = std::exchange(runs[run.parent].child, of_column[k]);
  }
  return runs;
}

/// From the leaves up, each parent tries its children, those with the largest updates first.
void merge(std::vector<Growing>& runs) {
  std::vector<std::pair<Index, Index>> children;
  for (Growing& parent : runs) {
    children.clear();
    for (Index c = parent.child; c >= 0; c = runs[c].sibling) children.emplace_back(runs[c].below, c);
    std::ranges::sort(children, std::greater{});
    const Size too_wide = pivots_kept_apart(runs, parent);
    for (const auto& [below, c] : children) {
      Growing& child = runs[c];
      child.merged = child.pivots < too_wide && pays_to_merge(child, parent, children.size() == 1);
      if (!child.merged) continue;
      parent.zeros += child.zeros + new_zeros(child, parent);
      parent.pivots += child.pivots;
    }
  }
}

/// Takes out the merged nodes.
void compact(std::vector<Growing>& nodes, std::vector<Index>& of_column, int threads) {
  auto numbers = long_vector<Index>(std::ssize(nodes), threads);
  auto left = static_cast<Index>(std::ranges::count(nodes, false, &Growing::merged));
  std::vector<Growing> kept(left);
  for (Size s = std::ssize(nodes) - 1; s >= 0; --s) {
    const Growing& node = nodes[s];
    const Index above = node.parent < 0 ? -1 : numbers[node.parent];
    numbers[s] = node.merged ? above : --left;
    if (!node.merged) kept[left] = {{node.pivots, node.below, above}};
  }
  for_ranges(static_cast<Index>(of_column.size()), threads, [&](Index begin, Index end, int) {
    for (Index k = begin; k < end; ++k) of_column[k] = numbers[of_column[k]];
  });
  nodes = std::move(kept);
}

/// The deepest stages of an uneven tree hold only a few fronts. This merges whole ones away.
void trim(std::vector<Growing>& nodes) {
  std::vector<Index> depths(nodes.size());
  for (Size s = std::ssize(nodes) - 1; s >= 0; --s) {
    if (nodes[s].parent >= 0) depths[s] = depths[nodes[s].parent] + 1;
  }
  for (Index depth = nodes.empty() ? 0 : std::ranges::max(depths); depth > 0; --depth) {
    std::vector<Index> stage;
    for (Index s = 0; s < std::ssize(nodes); ++s) {
      if (depths[s] == depth) stage.push_back(s);
    }
    double zeros = 0;
    bool thin = true;
    for (const Index s : stage) {
      Growing& parent = nodes[nodes[s].parent];
      zeros += new_zeros(nodes[s], parent);
      parent.pivots += nodes[s].pivots;
      thin = thin && parent.pivots <= trimmed_pivots;
    }
    if (!thin || zeros * cost::stored_zero > cost::stage) {
      for (const Index s : stage) nodes[nodes[s].parent].pivots -= nodes[s].pivots;
      return;
    }
    for (const Index s : stage) nodes[s].merged = true;
  }
}

}  // namespace

Supernodes find_supernodes(const Elimination& tree, int threads) {
  auto of_column = long_vector<Index>(std::ssize(tree.parent), threads);
  std::vector<Growing> nodes = find_runs(tree, of_column, threads);
  merge(nodes);
  compact(nodes, of_column, threads);
  trim(nodes);
  compact(nodes, of_column, threads);
  return {{nodes.begin(), nodes.end()}, std::move(of_column)};
}

}  // namespace checkmat::detail
