#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "gemm/sums.hpp"
#include "gemm/thresholds.hpp"
#include "gemm/tile_queue.hpp"

namespace checkmat::detail {

/// Compares the checksums of a product, and queues the tiles behind the suspicious ones. It needs no barrier.
struct CompareSums {
  /// A thread compares so many checksums of one row.
  static constexpr int run = 8;
  static constexpr int runs = (Panels::groups + run - 1) / run;

  Sums sums;
  Size m = 0;
  Size batches = 0;
  double alpha = 1;
  Thresholds thresholds;
  TileQueue queue;
  Docket* docket = nullptr;
  bool continues = false;         ///< this is not the first part of the product
  GemmVerdict* answer = nullptr;  ///< if set, learns whether anything is suspicious

  [[nodiscard]] CHECKMAT_SHARED Size work() const { return m * sums.panels.count * runs * batches; }

  /// S is the type of the sums.
  template <Real S>
  CHECKMAT_SHARED void compare(Team auto& team) const {
    const Size lines = sums.panels.count * runs;
    team.for_each(work(), [&](Size item) {
      const Size line = item / m;
      const Size batch = batches == 1 ? 0 : line / lines;
      const Size panel = (line - batch * lines) / runs;
      const Place first{item - line * m, panel * Panels::groups, batch};
      bool passed = false;
      CHECKMAT_NO_UNROLL
      for (int look = 0; look < 2 && !passed; ++look)
        passed = passes<S>(first, static_cast<int>(line % runs) * run, look == 0 ? 0 : row_norm<S>(first));
      if (!passed) flag(team, first.row, panel, batch);
    });

    const Size words = sums.levels.words_for(1);
    team.for_each(words * batches, [&](Size i) {
      const Size batch = batches == 1 ? 0 : i / words;
      if (i == batch * words) review_lifts(team, batch);
      if (i - batch * words >= 2) sums.levels.words[i] = 0;
    });
    if (!continues && team.leader()) docket->open();
  }

 private:
  template <Real S>
  [[nodiscard]] CHECKMAT_SHARED double norm(Place place) const {
    return static_cast<S>(*sums.norms.at<Norm<S>>(place));
  }

  /// A few elements can be small by chance, so the whole row of the panel says how large the terms were.
  template <Real S>
  [[nodiscard]] CHECKMAT_SHARED double row_norm(Place first) const {
    double mean = 0;
    for (int g = 0; g < Panels::groups; ++g)
      mean += norm<S>({first.row, first.col + g, first.batch}) * (1.0 / Panels::groups);
    return mean;
  }

  template <Real S>
  [[nodiscard]] CHECKMAT_SHARED bool passes(Place first, int group, double row_norm) const {
    const double canary = *sums.predicted.at<S>({first.row, sums.canary_col(), first.batch});
    int passed = canary == Sums::canary_beta * Sums::canary(first.row, first.batch) ? 1 : 0;
    const Size second = (sums.pieces - 1) * sums.panels.sums() * sums.predicted.leading;
    for (int g = group; g < group + run; ++g) {
      const Place place{first.row, first.col + least(g, Panels::groups - 1), first.batch};
      const S* piece = sums.predicted.at<S>(place);
      const double rest = piece[second];
      const double gap = std::fabs(alpha * (*piece + (second > 0 ? rest : 0)) - *sums.found.at<S>(place));
      const double threshold = thresholds.suspicion(norm<S>(place), row_norm);
      passed += int{gap <= threshold} & int{is_finite(threshold)};
    }
    return passed > run;
  }

  /// The lifts were chosen from the inputs. If they made a column of the result drown the others, the
  /// checksums say too little.
  CHECKMAT_SHARED void review_lifts(Team auto& team, Size batch) const {
    std::uint32_t* const level = sums.levels.of(Levels::result, batch);
    const bool misled = level[1] > level[0] + Weights<float>::slack;
    level[0] = 0;
    level[1] = 0;
    CHECKMAT_NO_UNROLL
    for (Size strip = 0; misled && strip < queue.down * sums.panels.count; ++strip)
      flag(team, strip % queue.down * tile_rows, strip / queue.down, batch);
  }

  /// Queues the whole width of the panel, since other errors in the same row may have cancelled.
  CHECKMAT_SHARED void flag(Team auto& team, Size row, Size panel, Size batch) const {
    const Size first = queue.tile_of({row, sums.panels.begin(panel), batch});
    const Size width = divide_up(sums.panels.end(panel) - sums.panels.begin(panel), tile_cols);
    if (queue.push(team, first, width, docket->served) == 0) return;
    team.atomic_add(&docket->flagged, static_cast<std::uint64_t>(width));
    if (team.atomic_add(&docket->suspicions, 1) == 0 && answer != nullptr) answer->suspicions = 1;
  }
};

}  // namespace checkmat::detail
