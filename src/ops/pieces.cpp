#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include <checkmat/ops/detail/pieces.hpp>

namespace checkmat::detail {
namespace {

/// The fewest lanes that take a piece in one batch of eight loads each.
std::size_t bin_of(Size length) {
  std::size_t bin = piece_bins - 1;
  while (bin > 0 && length > Size{8} * (32 >> bin)) --bin;
  return bin;
}

}  // namespace

PieceTable cut_into_pieces(std::span<Tail> tails) {
  PieceTable table;
  std::array<std::vector<Piece>, piece_bins> bins;
  const auto count = static_cast<std::uint32_t>(tails.size());
  for (std::uint32_t t = 0; t < count; ++t) {
    Tail& tail = tails[t];
    tail.first_part = table.parts;
    const bool split = Tail::parts_of(tail.span) > 0;
    if (split) table.split.push_back(t);
    for (Size begin = tail.span.begin; begin < tail.span.end; begin += piece_entries) {
      const Size length = least(piece_entries, tail.span.end - begin);
      bins.at(bin_of(length))
          .push_back({begin, static_cast<std::uint32_t>(length), split ? count + table.parts++ : t});
    }
  }

  // Only the first bin's pieces differ in their batches. Dealt out longest first, they load all warps alike.
  std::ranges::sort(bins.front(), {},
                    [](const Piece& piece) { return std::pair{-divide_up(piece.length, 256), piece.begin}; });

  std::uint32_t tasks = 0;
  for (std::size_t b = 0; b < bins.size(); ++b) {
    std::vector<Piece>& bin = bins.at(b);
    const std::size_t own_tasks = (bin.size() + (std::size_t{1} << b) - 1) >> b;
    bin.resize(own_tasks << b);
    table.pieces.insert(table.pieces.end(), bin.begin(), bin.end());
    table.bins.tasks[b] = tasks += static_cast<std::uint32_t>(own_tasks);
    table.bins.pieces[b] = static_cast<std::uint32_t>(table.pieces.size());
  }
  return table;
}

}  // namespace checkmat::detail
