#include "cholesky/analysis/layout.hpp"

#include <algorithm>
#include <limits>

namespace checkmat::detail {
namespace {

/// Where something of this front may begin, at `offset` or later.
Size start_for(const Front& front, Size offset) {
  return front.kind == FrontKind::small ? offset : (offset + 3) & ~Size{3};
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

/// A free range of the store, which fills from its beginning.
struct Gap {
  Size begin = 0;
  Size filled = 0;  ///< where what it holds ends
  Size end = 0;
};

/// The ranges above `floor` that the contents of some gaps leave free. The last has no end.
void find_gaps(std::span<const Gap> taken, Size floor, std::vector<Gap>& gaps) {
  gaps.clear();
  for (const Gap& other : taken) {
    if (other.filled == other.begin) continue;
    if (floor < other.begin) gaps.push_back({floor, floor, other.begin});
    floor = std::max(floor, other.filled);
  }
  gaps.push_back({floor, floor, std::numeric_limits<Size>::max()});
}

/// From the roots down, each chosen update takes the lowest place above its stage's floor that the next
/// stage's updates leave free. An empty `chosen` marks all. Returns where the highest ends.
Size place_updates(const Tree& tree, std::span<const std::uint8_t> chosen, std::span<const Size> floors,
                   std::span<Size> updates) {
  Size highest = 0;
  std::vector<Gap> gaps;
  std::vector<Gap> taken;
  for (Size s = std::ssize(floors) - 1; s >= 0; --s) {
    std::swap(gaps, taken);
    find_gaps(taken, floors[s], gaps);
    for (Index f = tree.stages[s]; f < tree.stages[s + 1]; ++f) {
      if (!chosen.empty() && chosen[f] == 0) continue;
      const Front& front = tree.fronts[f];
      const Size length = front.update_size();
      updates[f] = 0;
      if (length == 0) continue;
      Gap& gap = *std::ranges::find_if(
          gaps, [&](const Gap& g) { return start_for(front, g.filled) + length <= g.end; });
      updates[f] = start_for(front, gap.filled);
      gap.filled = updates[f] + length;
      highest = std::max(highest, gap.filled);
    }
  }
  return highest;
}

}  // namespace

StoreLayout lay_out(Tree& tree, const FrontPolicy& policy) {
  StoreLayout layout;
  std::vector<Size> floors(tree.stages.size() - 1);  // where the next stage's panels end
  for (std::size_t s = 0; s < floors.size(); ++s) {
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
    if (s > 0) floors[s - 1] = layout.panels;
  }
  layout.updates.resize(tree.fronts.size());
  layout.store = std::max(layout.panels, place_updates(tree, {}, floors, layout.updates));
  return layout;
}

Size lay_out_updates(const Tree& tree, std::span<const std::uint8_t> chosen, std::span<Size> updates) {
  return place_updates(tree, chosen, std::vector<Size>(tree.stages.size() - 1), updates);
}

}  // namespace checkmat::detail
