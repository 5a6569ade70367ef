#include <algorithm>
#include <array>
#include <cstddef>
#include <tuple>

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
  std::vector<double> progress;  // how far along its tail each part lies
  const auto count = static_cast<std::uint32_t>(tails.size());
  for (std::uint32_t t = 0; t < count; ++t) {
    Tail& tail = tails[t];
    tail.first_part = table.parts;
    const bool split = Tail::parts_of(tail.span) > 0;
    if (split) table.split.push_back(t);
    for (Size begin = tail.span.begin; begin < tail.span.end; begin += piece_entries) {
      const Size length = least(piece_entries, tail.span.end - begin);
      if (split)
        progress.push_back((static_cast<double>(begin - tail.span.begin) + static_cast<double>(length) / 2) /
                           static_cast<double>(tail.span.size()));
      bins.at(bin_of(length))
          .push_back({begin, static_cast<std::uint32_t>(length), split ? count + table.parts++ : t});
    }
  }

  const auto narrow = std::ranges::partition(
      table.split, [&](std::uint32_t t) { return Tail::parts_of(tails[t].span) > wide_parts; });
  table.wide_count = static_cast<std::uint32_t>(table.split.size() - narrow.size());

  // Only the first bin's pieces differ in their batches. Dealt out longest first, they load all warps alike.
  // Those that are equally far along their tails tend to need the same part of x, so they go together.
  std::ranges::sort(bins.front(), {}, [&](const Piece& piece) {
    return std::tuple{-divide_up(piece.length, 256), piece.slot < count ? 0 : progress[piece.slot - count],
                      piece.begin};
  });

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
