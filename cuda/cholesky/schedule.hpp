#pragma once

// The order of a GPU's work. A kernel's blocks each take one task, and wait inside for the tasks that they
// depend on. Those always come earlier in the list, and blocks start in order, so none waits in vain.

#include <cstdint>
#include <vector>

#include "cholesky/analysis/tree.hpp"

namespace checkmat::detail {

/// A large front's panel is split into blocks of so many columns. The vendor's product applies the earlier
/// blocks to each.
inline constexpr Index panel_block = 1024;

inline constexpr Index small_front_rows = 96;

/// One warp sweeps a front that is no larger, and a block has eight warps.
inline constexpr Index warp_front_rows = 128;
inline constexpr Index warp_front_pivots = 32;
inline constexpr int sweep_warps = 8;

/// A tile of a front, a row or a column of its tiles, or all of it.
struct alignas(8) Task {
  /// As `col` in a sweep: the block takes the `row` fronts of the tasks from number `front` on.
  static constexpr std::uint16_t group = 0xFFFF;

  Index front = 0;
  std::uint16_t row = 0;
  std::uint16_t col = 0;
};

/// What a GPU knows of a front beside its Front.
struct alignas(8) FrontNotes {
  Size sums = 0;  ///< where its partial sums begin: a row of them for each panel tile, one for each other
  std::uint32_t awaited = 0;  ///< the row tiles of its children's updates
  Index relay = 0;            ///< the pivots of all earlier fronts that blocks sweep
};

struct TaskRange {
  Size first = 0;
  Size count = 0;
};

struct StagePlan {
  struct Small {
    TaskRange tasks;
    Index rows = 0;  ///< the most
  };

  std::vector<Small> small;

  /// Round q has block q of each large front's panel, and round 0 all other tiles too.
  std::vector<TaskRange> rounds;
  TaskRange large_updates;
  TaskRange verdicts;  ///< one for each column of a panel's tiles
  std::vector<Index> large;
};

struct Schedule {
  explicit Schedule(const Tree& tree);

  std::vector<FrontNotes> notes;
  std::vector<Task> tasks;
  std::vector<StagePlan> stages;
  TaskRange forward;
  TaskRange backward;
  Size sums = 0;  ///< the most partial sums of a stage
  Size tiles = 0;
  Index relayed = 0;  ///< the pivots of all fronts that blocks sweep
};

}  // namespace checkmat::detail
