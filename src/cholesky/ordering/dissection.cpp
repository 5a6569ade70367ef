// Nested dissection: a separator is eliminated after the two halves that it leaves, which are ordered in the
// same way, as independent tasks.

#include "cholesky/ordering/dissection.hpp"

#include <numeric>
#include <utility>

#include "cholesky/ordering/compress.hpp"
#include "cholesky/ordering/cut.hpp"
#include "cholesky/ordering/leaf.hpp"

namespace checkmat::detail {
namespace ordering {
namespace {

constexpr Index leaf_size = 100;
constexpr Index task_size = 1000;  // the least that is worth a task

/// A subgraph that waits to be ordered. Its vertex v is order[first + v] of the whole graph.
struct Piece {
  Index first = 0;
  Index size = 0;
  Graph graph{};  // a leaf needs none
  std::shared_ptr<Index[]> storage{};
};

class Dissection {
 public:
  Dissection(Workers& workers, const Graph& whole, std::span<Index> order)
      : workers_{workers}, whole_{whole}, order_{order} {}

  // NOLINTBEGIN(misc-no-recursion): only the smaller half recurses, so the depth is logarithmic
  /// Its tasks may outlive the call.
  void dissect(Piece piece) const {
    while (piece.size > leaf_size && piece.graph.edges > 0) {
      std::array<Piece, 2> halves;
      if (!split(piece, halves)) break;
      if (halves[0].size > halves[1].size) std::swap(halves[0], halves[1]);
      piece = std::move(halves[1]);
      spawn(std::move(halves[0]));
    }
    order_leaf(workers_, whole_, order_.subspan(piece.first, piece.size));
  }

 private:
  void spawn(Piece piece) const {
    if (piece.size < task_size) {
      dissect(std::move(piece));
      return;
    }
#pragma omp task firstprivate(piece)
    workers_.guard([&] { dissect(std::move(piece)); });
  }
  // NOLINTEND(misc-no-recursion)

  /// Rearranges the piece's part of the order into left half, right half and separator, if it has such.
  bool split(const Piece& piece, std::array<Piece, 2>& halves) const {
    Scratch scratch{workers_};
    const Graph& graph = piece.graph;
    const Random random{static_cast<std::uint64_t>(piece.first) << 32 |
                        static_cast<std::uint32_t>(piece.size)};
    const bool near_root = piece.size > whole_.size() / 20;
    const Cut cut = bisect(workers_, scratch, graph, near_root, random);
    if (!cut.divides()) return false;

    const std::span<Index> numbers = scratch.take(piece.size);  // of each vertex within its side
    std::array<Index, 3> sizes{};
    for (Index v = 0; v < piece.size; ++v) numbers[v] = sizes[cut.sides[v]]++;
    const std::array<Index, 3> firsts{0, sizes[left], sizes[left] + sizes[right]};
    const std::span<Index> sorted = scratch.take(piece.size);
    for (Index v = 0; v < piece.size; ++v) sorted[firsts[cut.sides[v]] + numbers[v]] = v;

    workers_.each(2, graph.edges, [&](int side) {
      halves[side] = {piece.first + firsts[side], sizes[side]};
      if (sizes[side] > leaf_size)
        extract(graph, cut, sorted.subspan(firsts[side], sizes[side]), numbers, halves[side]);
    });
    const std::span<Index> order = order_.subspan(piece.first, piece.size);
    for (Index& v : sorted) v = order[v];
    std::copy(sorted.begin(), sorted.end(), order.begin());
    return true;
  }

  /// Copies the subgraph on `vertices`, which are one half of the cut.
  void extract(const Graph& graph, const Cut& cut, std::span<const Index> vertices,
               std::span<const Index> numbers, Piece& half) const {
    std::size_t room = 0;
    for (const Index v : vertices) room += graph.degree(v);
    const std::size_t size = vertices.size();
    half.storage.reset(new Index[3 * size + room]);
    Index* const data = half.storage.get();
    Graph& part = half.graph;
    part = {.starts = {data, size},
            .ends = {data + size, size},
            .targets = {data + 3 * size, room},
            .strengths = {},
            .weights = {data + 2 * size, size},
            .weight = cut.loads[cut.sides[vertices.front()]]};
    for (Index i = 0, start = 0; i < half.size; start += graph.degree(vertices[i++])) part.starts[i] = start;
    std::atomic<Index> edges = 0;
    workers_.ranges(half.size, std::ssize(part.targets), [&](Index first, Index last) {
      if (first == last) return;
      Index end = part.starts[first];
      for (Index i = first; i < last; ++i) {
        part.weights[i] = graph.weights[vertices[i]];
        part.starts[i] = end;
        for (const Index u : graph.neighbours(vertices[i]))
          if (cut.sides[u] != separator) part.targets[end++] = numbers[u];
        part.ends[i] = end;
      }
      edges += end - part.starts[first];
    });
    part.edges = edges;
  }

  Workers& workers_;
  Graph whole_;
  std::span<Index> order_;
};

/// Replaces each vertex of `order` with its rows, and appends the dense rows.
void expand(Scratch& scratch, const Compression& compression, std::span<const Index> order,
            std::span<Index> rows) {
  const std::span<Index> places = scratch.take(std::ssize(order));
  Index end = 0;
  for (const Index v : order) places[v] = std::exchange(end, end + compression.graph.weights[v]);
  Index row = 0;
  for (const Index v : compression.images) rows[v == dense_row ? end++ : places[v]++] = row++;
}

}  // namespace
}  // namespace ordering

std::vector<Index> nested_dissection(std::span<const Index> offsets, std::span<const Index> columns,
                                     int threads) {
  using namespace ordering;
  if (offsets.size() <= 1) return {};
  std::vector<Index> rows(offsets.size() - 1);
  Workers workers{std::ssize(rows) < Size{2} * task_size ? 1 : threads};
  workers.run([&] {
    Scratch scratch{workers};
    const Compression compression = compress(workers, scratch, offsets, columns);
    const Graph& graph = compression.graph;
    const std::span<Index> order = scratch.take(graph.size());
    std::iota(order.begin(), order.end(), 0);
    const Dissection dissection{workers, graph, order};
#pragma omp taskgroup
    workers.guard([&] { dissection.dissect({0, graph.size(), graph}); });
    workers.guard([&] { expand(scratch, compression, order, rows); });
  });
  return rows;
}

}  // namespace checkmat::detail
