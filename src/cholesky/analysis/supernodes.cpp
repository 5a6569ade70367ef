#include "cholesky/analysis/supernodes.hpp"

#include <algorithm>
#include <utility>

#include "cholesky/analysis/parallel.hpp"

namespace checkmat::detail {
namespace {

/// What things cost on a GPU, in flops.
namespace cost {
constexpr double update_element = 200;     ///< written by a front, and read by its parent
constexpr double stored_zero = 1000;       ///< its memory, and its traffic in every solve
constexpr double front = 16 * 1000;        ///< the latency of any front
constexpr double idle_front = 512 * 1000;  ///< that of one too thin to keep a block of threads busy
constexpr Index thin_pivots = 16;          ///< a front is thin up to so many pivots
constexpr Index thin_chain_pivots = 32;    ///< or so many, if merging it shortens a chain of stages
}  // namespace cost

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
  const bool thin =
      child.pivots + parent.pivots <= (only_child ? cost::thin_chain_pivots : cost::thin_pivots);
  return (child.zeros + zeros) * (cost::stored_zero + flops_per_zero) <=
         (thin ? cost::idle_front : cost::front) + cost::update_element * below * below / 2;
}

/// The runs of columns that have the same rows below them.
std::vector<Growing> find_runs(const Elimination& tree, std::vector<Index>& of_column, int threads) {
  const auto n = static_cast<Index>(tree.parent.size());
  Index count = 0;
  for (Index k = 0; k < n; ++k) {
    of_column[k] = count;
    count += tree.parent[k] == k + 1 && tree.counts[k] == tree.counts[k + 1] + 1 ? 0 : 1;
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
    for (const auto& [below, c] : children) {
      Growing& child = runs[c];
      child.merged = pays_to_merge(child, parent, children.size() == 1);
      if (!child.merged) continue;
      parent.zeros += child.zeros + new_zeros(child, parent);
      parent.pivots += child.pivots;
    }
  }
}

}  // namespace

Supernodes find_supernodes(const Elimination& tree, int threads) {
  Supernodes result{{}, long_vector<Index>(std::ssize(tree.parent), threads)};
  std::vector<Growing> runs = find_runs(tree, result.of_column, threads);
  merge(runs);

  auto left = static_cast<Index>(std::ranges::count(runs, false, &Growing::merged));
  result.nodes.resize(left);
  auto node_of_run = long_vector<Index>(std::ssize(runs), threads);
  for (Size r = std::ssize(runs) - 1; r >= 0; --r) {
    const Growing& run = runs[r];
    const Index above = run.parent < 0 ? -1 : node_of_run[run.parent];
    node_of_run[r] = run.merged ? above : --left;
    if (!run.merged) result.nodes[left] = {run.pivots, run.below, above};
  }
  for (Index& node : result.of_column) node = node_of_run[node];
  return result;
}

}  // namespace checkmat::detail
