#include "cholesky/analysis/tree.hpp"

#include <algorithm>
#include <numeric>

#include "cholesky/analysis/parallel.hpp"
#include "cholesky/analysis/supernodes.hpp"

namespace checkmat::detail {
namespace {

/// Fills in the stages, and returns each supernode's front. Within a stage the postorder is kept, which keeps
/// siblings together.
std::vector<Index> number_fronts(const std::vector<Supernode>& nodes, std::vector<Index>& stages) {
  std::vector<Index> depths(nodes.size());
  Index levels = 0;
  for (Size s = std::ssize(nodes) - 1; s >= 0; --s) {
    depths[s] = nodes[s].parent < 0 ? 0 : depths[nodes[s].parent] + 1;
    levels = std::max(levels, depths[s] + 1);
  }
  stages.assign(static_cast<std::size_t>(levels) + 1, 0);
  for (const Index depth : depths) ++stages[levels - depth];
  std::partial_sum(stages.begin(), stages.end(), stages.begin());

  std::vector<Index> next = stages;
  std::vector<Index> numbers(nodes.size());
  for (std::size_t s = 0; s < nodes.size(); ++s) numbers[s] = next[levels - 1 - depths[s]]++;
  return numbers;
}

}  // namespace

Tree make_tree(const Pattern& pattern, const std::vector<Index>& order, int threads) {
  threads = threads_for(std::ssize(pattern.columns), threads);
  const Elimination elimination = eliminate(pattern, order, threads);
  const auto [nodes, of_column] = find_supernodes(elimination, threads);

  Tree tree;
  for (const Index count : elimination.counts) {
    tree.nonzeros += count;
    tree.flops += static_cast<double>(count) * count;
  }

  const std::vector<Index> numbers = number_fronts(nodes, tree.stages);
  tree.fronts = long_vector<Front>(std::ssize(nodes), threads);
  std::vector<Index> next_column(nodes.size());
  for (Index s = 0, first = 0; s < std::ssize(nodes); first += nodes[s++].pivots) {
    Front& front = tree.fronts[numbers[s]];
    front.first = next_column[s] = first;
    front.pivots = nodes[s].pivots;
    front.below = nodes[s].below;
    tree.stored_nonzeros +=
        Size{front.pivots} * (front.pivots + Size{1}) / 2 + Size{front.pivots} * front.below;
    if (nodes[s].parent < 0) continue;
    front.parent = numbers[nodes[s].parent];
    Front& parent = tree.fronts[front.parent];
    if (parent.children++ == 0) parent.first_child = numbers[s];
  }

  tree.permutation = long_vector<Index>(pattern.rows, threads);
  tree.position = long_vector<Index>(pattern.rows, threads);
  for (Index k = 0; k < pattern.rows; ++k) {
    tree.permutation[next_column[of_column[k]]++] = elimination.order[k];
  }
  for_ranges(pattern.rows, threads, [&](Index begin, Index end, int) {
    for (Index k = begin; k < end; ++k) tree.position[tree.permutation[k]] = k;
  });
  return tree;
}

}  // namespace checkmat::detail
