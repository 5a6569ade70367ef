#include "cholesky/ordering/leaf.hpp"

#include <bit>

namespace checkmat::detail::ordering {
namespace {

/// Numbers up to `most` vertices in the order in which they are first seen, by open hashing.
class Numbering {
 public:
  Numbering(Scratch& scratch, Index most)
      : slots_{scratch.filled(static_cast<Size>(std::bit_ceil(std::size_t{2} * most)), -1)},
        vertices_{scratch.take(most)} {}

  Index operator()(Index v) {
    for (std::size_t slot = (static_cast<std::uint64_t>(v) * 0x9e3779b97f4a7c15) >> 32;; ++slot) {
      Index& number = slots_[slot & (slots_.size() - 1)];
      if (number < 0) vertices_[number = size_++] = v;
      if (vertices_[number] == v) return number;
    }
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index vertex(Index number) const { return vertices_[number]; }

 private:
  std::span<Index> slots_;
  std::span<Index> vertices_;
  Index size_ = 0;
};

}  // namespace

void order_leaf(Workers& workers, const Graph& whole, std::span<Index> vertices) {
  Scratch scratch{workers};
  const auto inner = static_cast<Index>(vertices.size());
  Size edges = 0;
  for (const Index v : vertices) edges += whole.degree(v);
  if (edges == 0) return;
  Numbering numbering{scratch, static_cast<Index>(std::min<Size>(inner + edges, whole.size()))};
  for (const Index v : vertices) numbering(v);

  const std::span<Index> targets = scratch.take(2 * edges);
  Index end = 0;
  for (const Index v : vertices)
    for (const Index u : whole.neighbours(v)) targets[end++] = numbering(u);

  // The row of a vertex of the halo holds only its inner neighbours.
  const Index size = numbering.size();
  const Graph graph{scratch.take(size), scratch.filled(size, 0), targets, {}, scratch.take(size)};
  for (const Index u : targets.first(end)) ++graph.ends[u];
  for (Index v = 0, start = 0; v < size; ++v) {
    const Index degree = v < inner ? whole.degree(vertices[v]) : graph.ends[v];
    graph.weights[v] = whole.weights[numbering.vertex(v)];
    graph.starts[v] = start;
    graph.ends[v] = v < inner ? start + degree : start;
    start += degree;
  }
  for (Index v = 0; v < inner; ++v)
    for (const Index u : graph.neighbours(v))
      if (u >= inner) targets[graph.ends[u]++] = v;

  minimum_fill(scratch, graph, vertices);
  for (Index& v : vertices) v = numbering.vertex(v);
}

}  // namespace checkmat::detail::ordering
