// Greedy elimination on a quotient graph, with the approximate degrees of Amestoy, Davis and Duff, and the
// approximate fill of Rothberg and Eisenstat, over the root of the weight, as the score. An eliminated vertex
// becomes a clique: the list of the vertices that its elimination joined. A row holds cliques first, then
// vertices, and never grows.

#include <bit>
#include <cmath>
#include <utility>

#include "cholesky/ordering/heap.hpp"
#include "cholesky/ordering/leaf.hpp"

namespace checkmat::detail::ordering {
namespace {

class Elimination {
 public:
  Elimination(Scratch& scratch, const Graph& graph, std::span<Index> order)
      : scratch_{scratch},
        graph_{graph},
        order_{order},
        inner_{static_cast<Index>(order.size())},
        nodes_{scratch.filled<Node>(graph.size(), {})},
        front_{scratch.take(graph.size())},
        hashed_{scratch.take<std::uint64_t>(graph.size())},
        heap_{scratch, inner_} {
    for (Index v = 0; v < graph.size(); ++v) {
      remaining_ += nodes_[v].weight = graph.weights[v];
      nodes_[v].last = v;
    }
    for (Index v = inner_ - 1; v >= 0; --v) {
      for (const Index u : graph.neighbours(v)) nodes_[v].degree += graph.weights[u];
      score(v, 0);
    }
  }

  void run() {
    while (!heap_.empty()) {
      const Index pivot = heap_.pop();
      retire(pivot);
      const std::span<Index> front = gather(pivot);
      measure_cliques(front, pivot);
      Index count = 0;
      for (const Index v : front) {
        const std::uint32_t hash = prune(v, pivot);
        if (v >= inner_) continue;
        if (graph_.degree(v) == 1) {  // Nothing but the new clique: it makes no fill.
          heap_.remove(v);
          retire(v);
        } else {
          hashed_[count++] = std::uint64_t{hash} << 32 | static_cast<std::uint32_t>(v);
        }
      }
      merge_twins(hashed_.first(count));
      finish_clique(front, pivot);
    }
  }

 private:
  struct Node {
    Index weight = 0;   // 0 once it is eliminated or merged
    Index degree = 0;   // a bound on the weight of its neighbours; of a clique, its weight, or 0 if absorbed
    Index outside = 0;  // the weight of its neighbours or members outside the newest clique
    Index seen = -1;    // the last pivot that reached it
    Index cliques = 0;  // in its row
    Index twin = -1;    // the last vertex whose row was marked here
    Index next = -1;    // of the vertices merged into it
    Index last = 0;
    std::span<Index> members{};
  };

  /// `joined` is the weight of those neighbours that are known to be a clique already.
  void score(Index v, Index joined) {
    const auto d = static_cast<float>(nodes_[v].degree);
    const auto c = static_cast<float>(joined);
    const auto w = static_cast<float>(nodes_[v].weight);
    const float fill = std::max(0.0F, d * (d - 1) - c * (c - 1)) / std::sqrt(w);
    heap_.set(v, std::bit_cast<Index>(fill));  // Positive floats are ordered as their bits.
  }

  void retire(Index v) {
    remaining_ -= std::exchange(nodes_[v].weight, 0);
    for (; v >= 0; v = nodes_[v].next) order_[done_++] = v;
  }

  /// The pivot's neighbours. Its cliques are absorbed.
  std::span<Index> gather(Index pivot) {
    Index count = 0;
    const auto add = [&](std::span<const Index> vertices) {
      for (const Index v : vertices)
        if (nodes_[v].weight > 0 && std::exchange(nodes_[v].seen, pivot) != pivot) front_[count++] = v;
    };
    const std::span<Index> row = graph_.neighbours(pivot);
    for (const Index clique : row.first(nodes_[pivot].cliques))
      if (std::exchange(nodes_[clique].degree, 0) > 0) add(nodes_[clique].members);
    add(row.subspan(nodes_[pivot].cliques));
    return front_.first(count);
  }

  void measure_cliques(std::span<const Index> front, Index pivot) {
    for (const Index v : front) {
      for (const Index c : graph_.neighbours(v).first(nodes_[v].cliques)) {
        Node& clique = nodes_[c];
        if (std::exchange(clique.seen, pivot) != pivot) clique.outside = clique.degree;
        clique.outside -= nodes_[v].weight;
      }
    }
  }

  /// Replaces what the pivot's clique covers in the row of `v` with that clique. Returns a hash of the row.
  std::uint32_t prune(Index v, Index pivot) {
    Node& node = nodes_[v];
    const std::span<Index> row = graph_.neighbours(v);
    Index length = 0;
    Size outside = 0;
    std::uint32_t hash = 0;
    const auto keep = [&](Index u, Index weight) {
      row[length++] = u;
      outside += weight;
      hash += static_cast<std::uint32_t>(u);
    };
    for (const Index c : row.first(node.cliques)) {
      if (nodes_[c].outside > 0) {
        keep(c, nodes_[c].outside);
      } else {
        nodes_[c].degree = 0;
      }
    }
    const Index cliques = length;
    for (const Index u : row.subspan(node.cliques))
      if (nodes_[u].weight > 0 && nodes_[u].seen != pivot) keep(u, nodes_[u].weight);
    row[length] = pivot;
    std::swap(row[length], row[cliques]);
    graph_.ends[v] = graph_.starts[v] + length + 1;
    node.cliques = cliques + 1;
    node.outside = static_cast<Index>(std::min<Size>(outside, node.degree));
    return hash;
  }

  /// Merges vertices with equal rows. Each key is a hash above a vertex.
  void merge_twins(std::span<std::uint64_t> keys) {
    std::sort(keys.begin(), keys.end());
    for (std::size_t i = 0; i + 1 < keys.size(); ++i) {
      const auto v = static_cast<Index>(keys[i]);
      if (nodes_[v].weight == 0 || keys[i] >> 32 != keys[i + 1] >> 32) continue;
      for (const Index u : graph_.neighbours(v)) nodes_[u].twin = v;
      for (std::size_t j = i + 1; j < keys.size() && keys[j] >> 32 == keys[i] >> 32; ++j) {
        const auto other = static_cast<Index>(keys[j]);
        if (nodes_[other].weight == 0 || graph_.degree(other) != graph_.degree(v) ||
            !std::ranges::all_of(graph_.neighbours(other), [&](Index u) { return nodes_[u].twin == v; }))
          continue;
        nodes_[v].weight += std::exchange(nodes_[other].weight, 0);
        nodes_[std::exchange(nodes_[v].last, nodes_[other].last)].next = other;
        heap_.remove(other);
      }
    }
  }

  void finish_clique(std::span<const Index> front, Index pivot) {
    const std::span<Index> members = scratch_.take(std::ssize(front));
    Index count = 0;
    Index weight = 0;
    for (const Index v : front) {
      if (nodes_[v].weight > 0) members[count++] = v;
      weight += nodes_[v].weight;
    }
    nodes_[pivot].members = members.first(count);
    nodes_[pivot].degree = weight;
    for (const Index v : members.first(count)) {
      if (v >= inner_) continue;
      Node& node = nodes_[v];
      node.degree = weight + std::min(node.outside, remaining_ - weight) - node.weight;
      score(v, weight - node.weight);
    }
  }

  Scratch& scratch_;
  Graph graph_;
  std::span<Index> order_;
  Index inner_;
  std::span<Node> nodes_;
  std::span<Index> front_;
  std::span<std::uint64_t> hashed_;
  Heap heap_;
  Index remaining_ = 0;  // the weight that is not eliminated yet
  Index done_ = 0;
};

}  // namespace

void minimum_fill(Scratch& scratch, const Graph& graph, std::span<Index> order) {
  Elimination{scratch, graph, order}.run();
}

}  // namespace checkmat::detail::ordering
