#pragma once

// The verdict on a dense product, in one kernel: compare the checksums, compute the suspicious tiles again, judge
// each of their elements, replace the wrong ones, and judge those tiles again until they are right.

#include <concepts>
#include <cstdint>

#include <checkmat/core/team.hpp>

#include "gemm/copy.hpp"
#include "gemm/judge.hpp"
#include "gemm/sums.hpp"
#include "gemm/tile_queue.hpp"

namespace checkmat::detail {

/// Computes tiles of A·B without the vendor's library. A worker is a GPU block or a CPU thread. Beside the members
/// below, it has
///   compute(problem, corner, begin, end, thorough)   the terms `begin` to `end` of each element of a tile
///   for_each(body)                                   body(place, dot) for each of them
///   screen(judge)                                    whether the judge refuses any finite one
///   for_each_refused(body)                           body(place, dot) for all that it refused
/// One that `samples` sums only some terms into Dot::size unless it is asked to be `thorough`.
template <class W>
concept TileWorker = Element<typename W::Input> && requires(W worker) {
  { W::samples } -> std::convertible_to<bool>;
  { worker.rank() } -> std::same_as<Size>;
  { worker.count() } -> std::same_as<Size>;
};

struct Settle {
  /// Splits of the inner dimension are multiples of this.
  static constexpr Size shortest_split = 256;

  Problem problem;
  Thresholds thresholds;
  Sums sums;  ///< without them, everything is computed again
  TileQueue queue;
  bool by_element = false;        ///< each thread computes its own elements, and the workers nothing
  std::byte* partials = nullptr;  ///< room for the Dots of `slots` tiles. It may be where the sums are.
  Size slots = 0;
  SavedCopy saved{};  ///< all of the old C, of which `problem` may see only a part
  int max_retries = 0;
  Strikes strikes{};

  Docket* docket = nullptr;
  bool continues = false;  ///< an earlier part of the batch has its verdict in the docket
  bool is_replay = false;  ///< it leaves no trace in the plan's history
  bool is_last = true;
  GemmVerdict* answer = nullptr;  ///< gets the verdict; if null, the log does

  template <TileWorker Worker>
  CHECKMAT_SHARED void operator()(Team auto& team, Worker& worker) const {
    using T = typename Worker::Input;
    GemmVerdict verdict;
    Round round{.due = queue.count, .head = docket->served, .tail = docket->served};
    if (sums) {
      verdict.found = team.reduce(compare<T>(team, round.tail));
      round.advance(verdict.found.queued);
      team.for_each(sums.levels.words_for(problem.batches), [&](Size i) { sums.levels.words[i] = 0; });
    }
    CHECKMAT_NO_UNROLL
    for (; round.due > 0 && !verdict.failed; ++round.number) {
      round.repairs = round.number < max_retries;
      const GemmTally tally = team.reduce(audit(team, worker, round));
      if (round.number == 0) verdict.found.merge(tally);
      verdict.found.unknown += tally.unknown;
      verdict.persistent = verdict.persistent || (round.number > 0 && tally.wrong > 0);
      verdict.failed = tally.wrong > 0 && !round.repairs;
      round.advance(tally.queued);
      if (!queue && tally.wrong > 0) round.due = queue.count;
    }
    if (verdict.found.wrong > 0 && saved.count > 0) {
      // A fault in the copy makes right elements look wrong, and their repair too.
      verdict.old_lost = !saved.matches(team, docket->saved);
      verdict.failed = verdict.failed || verdict.old_lost;
    }
    if (team.leader()) conclude(verdict, round.tail);
  }

 private:
  /// One look at the tiles from `head` on in the queue, which puts those for the next look from `tail` on.
  struct Round {
    Size due = 0;
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    int number = 0;
    bool repairs = false;

    CHECKMAT_SHARED void advance(Size queued) {
      due = queued;
      head = tail;
      tail += static_cast<std::uint64_t>(queued);
    }
  };

  /// Queues the whole panel for a suspicious row, since other errors in that row may have cancelled.
  template <Element T>
  CHECKMAT_SHARED GemmTally compare(Team auto& team, std::uint64_t tail) const {
    GemmTally tally;
    const Size runs = sums.panels.count * Sums::runs;
    team.for_each(problem.m * runs * problem.batches, [&](Size item) {
      const Size line = item / problem.m;
      const Size batch = problem.batches == 1 ? 0 : line / runs;
      const Size panel = (line - batch * runs) / Sums::runs;
      const Place place{item - line * problem.m, panel * Panels::groups + line % Sums::runs * Sums::run, batch};
      const bool misled = sums.misled(batch);
      bool suspicious = true;
      CHECKMAT_NO_UNROLL
      for (int look = 0; look < 2 && suspicious; ++look) {
        const double row_norm = look == 0 ? 0 : sums.row_norm<T>(place);
        suspicious = sums.suspicious<T, Sums::run>(place, problem.alpha, thresholds, row_norm);
      }
      if (!suspicious && !misled) return;
      ++tally.suspicious;
      
      const Size first = queue.tile_of({place.row, sums.panels.begin(panel), batch});
      const Size width = divide_up(sums.panels.end(panel) - sums.panels.begin(panel), tile_cols);
      queue.push(team, first, width, tail, tally);
    });
    return tally;
  }

  template <TileWorker Worker>
  CHECKMAT_SHARED GemmTally audit(Team auto& team, Worker& worker, const Round& round) const {
    using T = typename Worker::Input;
    using Partial = Dot<Scalar<T>>;
    const Judge<T> judge{problem, thresholds, strikes};
    GemmTally tally;
    Size queued = -1;
    const auto rule = [&](Place place, const auto& dot) {
      if (!judge.rule(place, dot, round.repairs, tally) || !queue || queued == queue.tile_of(place)) return;
      queued = queue.tile_of(place);
      queue.push(team, queued, 1, round.tail, tally);
    };
    const auto corner_of = [&](Size k) {
      return queue.corner(round.due == queue.count ? k : queue.at(round.head + static_cast<std::uint64_t>(k)));
    };

    // A few tiles are split along the inner dimension, to keep all workers busy.
    const Size wanted = greatest<Size>(least(worker.count(), slots) / round.due, 1);
    const Size depth = round_up(divide_up(greatest<Size>(problem.k, 1), wanted), shortest_split);
    const Size splits = by_element ? 1 : divide_up(problem.k, depth);
    const auto rows = static_cast<std::uint32_t>(least<Size>(problem.m, tile_rows));
    const std::uint32_t area = rows * static_cast<std::uint32_t>(least<Size>(problem.n, tile_cols));
    auto* const stored = reinterpret_cast<Partial*>(partials);

    // Each round starts at another worker, so that a faulty one does not confirm its own repair.
    const Size start = (worker.rank() + round.number * (worker.count() / 2 | 1)) % worker.count();
    CHECKMAT_NO_UNROLL
    for (Size item = start; item < (by_element ? 0 : round.due * splits); item += worker.count()) {
      const Place corner = corner_of(item / splits);
      const Size begin = item % splits * depth;
      CHECKMAT_NO_UNROLL
      for (bool thorough = !Worker::samples || splits > 1;; thorough = true) {
        worker.compute(problem, corner, begin, least(begin + depth, problem.k), thorough);
        if (splits > 1 || !worker.screen(judge) || thorough) break;
      }
      if (splits == 1) {
        worker.for_each_refused(rule);
      } else {
        worker.for_each([&](Place place, const Partial& dot) {
          stored[item * area + (place.col - corner.col) * rows + place.row - corner.row] = dot;
        });
      }
    }
    if (splits == 1 && !by_element) return tally;

    team.sync();
    team.for_each(round.due * area, [&](Size item) {
      const Size k = item / area;
      const auto element = static_cast<std::uint32_t>(item - k * area);
      const Place corner = corner_of(k);
      const Place place{corner.row + element % rows, corner.col + element / rows, corner.batch};
      if (!problem.holds(place)) return;
      const auto seen = judge.look(place);
      Partial dot = judge.dot(place, 0, by_element ? problem.k : 0);
      for (Size split = 0; split < (by_element ? 0 : splits); ++split)
        dot.append(stored[(k * splits + split) * area + element]);
      if (!judge.accepts(seen, dot)) rule(place, dot);
    });
    return tally;
  }

  CHECKMAT_SHARED void conclude(GemmVerdict verdict, std::uint64_t tail) const {
    docket->served = tail;
    if (continues) {
      verdict.found.merge(docket->so_far.found);
      verdict.persistent = verdict.persistent || docket->so_far.persistent;
      verdict.failed = verdict.failed || docket->so_far.failed;
      verdict.old_lost = verdict.old_lost || docket->so_far.old_lost;
    }
    if (!is_last) {
      docket->so_far = verdict;
      return;
    }
    docket->saved = 0;
    const bool wrong = verdict.found.wrong > 0;
    if (wrong) {
      verdict.place = problem.numbering.place(verdict.found.first);
      verdict.persistent = verdict.persistent || docket->last_wrong == verdict.found.first + 1;
    }
    if (!is_replay) docket->last_wrong = wrong ? verdict.found.first + 1 : 0;
    if (answer != nullptr) {
      *answer = verdict;
    } else {
      docket->log.add(verdict);
    }
  }
};

}  // namespace checkmat::detail
