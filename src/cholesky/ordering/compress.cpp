#include "cholesky/ordering/compress.hpp"

#include <cmath>

namespace checkmat::detail::ordering {
namespace {

struct Rows {
  std::span<const Index> offsets;
  std::span<const Index> columns;

  [[nodiscard]] Index size() const { return static_cast<Index>(offsets.size() - 1); }
  [[nodiscard]] Index length(Index row) const { return offsets[row + 1] - offsets[row]; }
  std::span<const Index> operator[](Index row) const { return columns.subspan(offsets[row], length(row)); }
};

/// Sets each row's leader to the first row that equals it. With a full diagonal, that is one of its columns.
void find_leaders(Workers& workers, const Rows& rows, std::span<Index> leaders) {
  Scratch scratch{workers};
  const Index n = rows.size();
  const Size entries = rows.offsets.back();
  const std::span<std::uint64_t> hashes = scratch.take<std::uint64_t>(n);
  workers.ranges(n, entries, [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) {
      std::uint64_t hash = 0;
      for (const Index column : rows[row]) hash += scramble(column + 1);
      hashes[row] = hash;
    }
  });
  const double longest = 10 * std::max(std::sqrt(n), static_cast<double>(entries) / n);
  workers.ranges(n, entries, [&](Index first, Index last) {
    for (Index row = first; row < last; ++row) {
      leaders[row] = rows.length(row) > longest ? dense_row : row;
      for (const Index other : rows[row]) {
        if (other >= leaders[row]) break;
        if (hashes[other] == hashes[row] && std::ranges::equal(rows[other], rows[row])) leaders[row] = other;
      }
    }
  });
}

}  // namespace

Compression compress(Workers& workers, Scratch& scratch, std::span<const Index> offsets,
                     std::span<const Index> columns) {
  const Rows rows{offsets, columns};
  const Index n = rows.size();
  const std::span<Index> leaders = scratch.take(n);
  find_leaders(workers, rows, leaders);

  const std::span<Index> images = scratch.take(n);
  const std::span<Index> weights = scratch.take(n);
  const std::span<Index> starts = scratch.take(n);
  const std::span<Index> sources = scratch.take(n);
  Index size = 0;
  Index room = 0;
  Index weight = 0;
  for (Index row = 0; row < n; ++row) {
    if (leaders[row] == row) {
      sources[size] = row;
      weights[size] = 0;
      starts[size] = room;
      room += rows.length(row) - 1;
      images[row] = size++;
    } else {
      images[row] = leaders[row] == dense_row ? dense_row : images[leaders[row]];
    }
    if (images[row] == dense_row) continue;
    ++weights[images[row]];
    ++weight;
  }

  Graph graph{starts.first(size), scratch.take(size), scratch.take(room), {}, weights.first(size), weight};
  std::atomic<Index> edges = 0;
  workers.ranges(size, room, [&](Index first, Index last) {
    if (first == last) return;
    Index end = starts[first];
    for (Index v = first; v < last; ++v) {
      starts[v] = end;
      for (const Index column : rows[sources[v]])
        if (leaders[column] == column && column != sources[v]) graph.targets[end++] = images[column];
      graph.ends[v] = end;
    }
    edges += end - starts[first];
  });
  graph.edges = edges;
  return {graph, images};
}

}  // namespace checkmat::detail::ordering
