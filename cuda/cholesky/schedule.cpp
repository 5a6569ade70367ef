#include "cholesky/schedule.hpp"

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <limits>
#include <ranges>
#include <span>
#include <utility>

#include "limits.hpp"

namespace checkmat::detail {
namespace {

constexpr Index block_tiles = panel_block / front_tile;

class Planner {
 public:
  Planner(const Tree& tree, std::vector<Task>& tasks) : tree_{&tree}, tasks_{&tasks} {}

  [[nodiscard]] const Front& front(Index f) const { return tree_->fronts[static_cast<std::size_t>(f)]; }

  /// A stage's fronts of some sort, those with the most pivots first.
  [[nodiscard]] std::vector<Index> select(std::size_t stage, std::predicate<Front> auto&& wanted) const {
    std::vector<Index> fronts;
    for (Index f = tree_->stages[stage]; f < tree_->stages[stage + 1]; ++f) {
      if (wanted(front(f))) fronts.push_back(f);
    }
    std::ranges::sort(fronts, {}, [&](Index f) { return std::pair{-front(f).pivot_tiles(), f}; });
    return fronts;
  }

  /// The tasks that `make` adds.
  TaskRange range(std::invocable auto&& make) {
    const Size first = std::ssize(*tasks_);
    make();
    return {first, std::ssize(*tasks_) - first};
  }

  void add(Index f, Index row = 0, Index col = 0) {
    tasks_->push_back({f, static_cast<std::uint16_t>(row), static_cast<std::uint16_t>(col)});
  }

  StagePlan factor(std::size_t stage) {
    StagePlan plan;
    for (Index most = small_front_rows; most > 0; most -= warp_size) {
      StagePlan::Small small;
      const auto fits = [&](const Front& x) {
        return x.kind == FrontKind::small && x.rows() <= most && x.rows() > most - warp_size;
      };
      small.tasks = range([&] {
        for (const Index f : select(stage, fits)) {
          add(f);
          small.rows = std::max(small.rows, front(f).rows());
        }
      });
      if (small.tasks.count > 0) plan.small.push_back(small);
    }

    const auto fronts = select(stage, [](const Front& x) { return x.kind != FrontKind::small; });
    plan.large = select(stage, [](const Front& x) { return x.kind == FrontKind::large; });
    if (fronts.empty()) return plan;
    plan.rounds.push_back(range([&] { add_tiles(fronts, 0); }));
    for (Index t = block_tiles; !plan.large.empty() && t < front(plan.large.front()).pivot_tiles();
         t += block_tiles)
      plan.rounds.push_back(range([&] { add_tiles(plan.large, t); }));
    plan.large_updates = range([&] {
      for (const Index f : plan.large) add_update(f);
    });
    plan.verdicts = range([&] {
      for (const Index f : fronts) {
        for (Index t = 0; t < front(f).pivot_tiles(); ++t) add(f, 0, t);
      }
    });
    return plan;
  }

  /// A sweep's tasks for a stage, whose warps' fronts are `listed`. Forward takes rows of tiles from the top,
  /// and backward the columns from the right.
  void add_sweep(std::size_t stage, TaskRange listed, bool forward) {
    std::vector<Index> fronts = select(stage, std::not_fn(suits_a_warp));
    for (Index t = 0; !fronts.empty(); ++t) {
      for (const Index f : fronts)
        add(f, t, front(f).pivot_tiles() - 1 - least(t, front(f).pivot_tiles() - 1));
      std::erase_if(fronts, [&](Index f) {
        return t + 1 == (forward ? front(f).row_tiles() : front(f).pivot_tiles());
      });
    }
    for (Size k = 0; k < listed.count; k += sweep_warps)
      add(static_cast<Index>(listed.first + k),
          static_cast<Index>(least<Size>(sweep_warps, listed.count - k)), Task::group);
  }

  static bool suits_a_warp(const Front& x) {
    return x.rows() <= warp_front_rows && x.pivots <= warp_front_pivots;
  }

 private:
  /// Column by column across the fronts. The next diagonal tile goes as early as it can, since its
  /// elimination is the slowest link of the chain.
  void add_tiles(std::vector<Index> fronts, Index first) {
    const auto end_of = [&](Index f) {
      return front(f).kind == FrontKind::large ? least(front(f).pivot_tiles(), first + block_tiles)
                                               : front(f).pivot_tiles();
    };
    std::erase_if(fronts, [&](Index f) { return end_of(f) <= first; });
    for (const Index f : fronts) add(f, first, first);
    std::vector<Index> finished;
    for (Index t = first; !fronts.empty(); ++t) {
      const auto goes_on = [&](Index f) { return t + 1 < end_of(f); };
      for (const Index f : fronts | std::views::filter(goes_on)) add(f, t + 1, t);
      for (const Index f : fronts | std::views::filter(goes_on)) add(f, t + 1, t + 1);
      for (const Index f : fronts) {
        for (Index s = t + (goes_on(f) ? 2 : 1); s < front(f).row_tiles(); ++s) add(f, s, t);
      }
      for (const Index f : finished) add_update(f);
      finished.clear();
      for (const Index f : fronts) {
        if (!goes_on(f) && front(f).kind != FrontKind::large) finished.push_back(f);
      }
      std::erase_if(fronts, std::not_fn(goes_on));
    }
    for (const Index f : finished) add_update(f);
  }

  void add_update(Index f) {
    for (Index t = front(f).pivot_tiles(); t < front(f).row_tiles(); ++t) {
      for (Index s = t; s < front(f).row_tiles(); ++s) add(f, s, t);
    }
  }

  const Tree* tree_;
  std::vector<Task>* tasks_;
};

}  // namespace

Schedule::Schedule(const Tree& tree) : notes(tree.fronts.size()) {
  Planner planner{tree, tasks};
  const std::size_t count = tree.stages.size() - 1;
  std::vector<TaskRange> listed;
  for (std::size_t stage = 0; stage < count; ++stage) {
    listed.push_back(planner.range([&] {
      for (const Index f : planner.select(stage, Planner::suits_a_warp)) planner.add(f);
    }));
    Size stage_sums = 0;
    for (Index f = tree.stages[stage]; f < tree.stages[stage + 1]; ++f) {
      const Front& front = planner.front(f);
      notes[f].sums = stage_sums;
      if (front.kind != FrontKind::small)
        stage_sums +=
            front.panel_tiles() * (front_tile - 1) + front.tile_number(front.row_tiles(), front.row_tiles());
      if (front.parent >= 0)
        notes[front.parent].awaited += static_cast<std::uint32_t>(front.row_tiles() - front.pivot_tiles());
      tiles += front.panel_tiles();
      notes[f].relay = relayed;
      if (!Planner::suits_a_warp(front)) relayed += front.pivots;
    }
    sums = std::max(sums, stage_sums);
  }
  forward = planner.range([&] {
    for (std::size_t stage = 0; stage < count; ++stage) planner.add_sweep(stage, listed[stage], true);
  });
  backward = planner.range([&] {
    for (std::size_t stage = count; stage-- > 0;) planner.add_sweep(stage, listed[stage], false);
  });
  for (std::size_t stage = 0; stage < count; ++stage) stages.push_back(planner.factor(stage));
}

}  // namespace checkmat::detail
