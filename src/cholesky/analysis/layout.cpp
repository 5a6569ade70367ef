#include "cholesky/analysis/layout.hpp"

#include <algorithm>
#include <limits>

namespace checkmat::detail {
namespace {

Size aligned(Size offset) { return (offset + 3) & ~Size{3}; }

/// Where something of this front may begin, at `offset` or later.
Size start_for(const Front& front, Size offset) {
  return front.kind == FrontKind::small ? offset : aligned(offset);
}

void choose_kinds(std::span<Front> stage, const FrontPolicy& policy) {
  const auto is_short = [&](const Front& front) { return front.rows() <= policy.small_rows; };
  const Size crowd = std::ranges::count_if(stage, is_short);
  const bool any_small = crowd >= policy.small_crowd || crowd == std::ssize(stage);
  for (Front& front : stage) {
    if (any_small && is_short(front)) {
      front.kind = FrontKind::small;
      front.strip_bits = Front{}.strip_bits;
    } else if (front.pivots >= policy.large_pivots && front.rows() >= policy.large_rows) {
      front.kind = FrontKind::large;
      front.strip_bits = policy.large_strip_bits;
    } else {
      front.kind = FrontKind::tiled;
      front.strip_bits = policy.tiled_strip_bits;
    }
  }
}

/// The updates of one stage, which lie side by side.
struct Block {
  Size floor = 0;  ///< where it may begin at the earliest
  Size length = 0;
};

/// Where the block of stage s begins. Those of one parity lie on their floors, and the others above both of
/// their neighbours.
Size block_start(std::span<const Block> blocks, std::size_t s, std::size_t low_parity) {
  Size start = blocks[s].floor;
  if (s % 2 == low_parity) return start;
  for (const std::size_t t : {s - 1, s + 1}) {
    if (t < blocks.size() && blocks[t].length > 0)
      start = std::max(start, blocks[t].floor + blocks[t].length);
  }
  return start;
}

Size end_of_blocks(std::span<const Block> blocks, std::size_t low_parity) {
  Size end = 0;
  for (std::size_t s = 0; s < blocks.size(); ++s) {
    if (blocks[s].length > 0) end = std::max(end, block_start(blocks, s, low_parity) + blocks[s].length);
  }
  return end;
}

/// Places the chosen updates, or all, above the floors of their stages, and returns where the highest ends.
Size place_updates(const Tree& tree, std::span<const std::uint8_t> chosen, std::span<Block> blocks,
                   std::span<Size> updates) {
  const auto is_chosen = [&](Index f) { return chosen.empty() || chosen[f] != 0; };
  for (std::size_t s = 0; s < blocks.size(); ++s) {
    Size end = 0;
    for (Index f = tree.stages[s]; f < tree.stages[s + 1]; ++f) {
      if (!is_chosen(f)) continue;
      updates[f] = start_for(tree.fronts[f], end);
      end = updates[f] + tree.fronts[f].update_size();
    }
    blocks[s].length = aligned(end);
  }
  const std::size_t low_parity = end_of_blocks(blocks, 0) <= end_of_blocks(blocks, 1) ? 0 : 1;
  for (std::size_t s = 0; s < blocks.size(); ++s) {
    const Size start = blocks[s].length > 0 ? block_start(blocks, s, low_parity) : 0;
    for (Index f = tree.stages[s]; f < tree.stages[s + 1]; ++f) {
      if (is_chosen(f)) updates[f] += start;
    }
  }
  return end_of_blocks(blocks, low_parity);
}

}  // namespace

StoreLayout lay_out(Tree& tree, const FrontPolicy& policy) {
  StoreLayout layout;
  std::vector<Block> blocks(tree.stages.size() - 1);
  for (std::size_t s = 0; s < blocks.size(); ++s) {
    const std::span stage{tree.fronts.begin() + tree.stages[s], tree.fronts.begin() + tree.stages[s + 1]};
    choose_kinds(stage, policy);
    for (Front& front : stage) {
      front.panel = start_for(front, layout.panels);
      front.list = layout.rows;
      front.cuts = layout.cuts;
      front.tiles = static_cast<Index>(std::min<Size>(layout.tiles, std::numeric_limits<Index>::max()));
      layout.panels = front.panel + front.panel_size();
      layout.rows += front.below;
      layout.cuts += Size{front.children} * front.row_tiles();
      layout.tiles += front.panel_tiles();
    }
    if (s > 0) blocks[s - 1].floor = aligned(layout.panels);
  }
  layout.updates.resize(tree.fronts.size());
  layout.store = std::max(layout.panels, place_updates(tree, {}, blocks, layout.updates));
  return layout;
}

Size lay_out_updates(const Tree& tree, std::span<const std::uint8_t> chosen, std::span<Size> updates) {
  std::vector<Block> blocks(tree.stages.size() - 1);
  return place_updates(tree, chosen, blocks, updates);
}

}  // namespace checkmat::detail
