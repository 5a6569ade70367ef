#pragma once

// Computes the tiles that are due again, without the vendor's library, and judges each of their elements.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <checkmat/core/detail/team.hpp>

#include "gemm/judge.hpp"
#include "gemm/tile_queue.hpp"

namespace checkmat::detail {

/// One of those that compute tiles side by side: a GPU block, or a CPU thread. All its `threads` call
/// compute() together, on a problem that has only m, n, k, A and B; then each may read any dot(). One that
/// `samples` sums only some terms into Dot::size, unless it is asked to be thorough.
template <class W>
concept TileWorker = Element<typename W::Input> && requires(W worker, const Problem tile, bool flag, int i) {
  { W::samples } -> std::convertible_to<bool>;
  { W::threads } -> std::convertible_to<int>;
  { worker.rank() } -> std::same_as<Size>;
  { worker.count() } -> std::same_as<Size>;
  { worker.thread() } -> std::same_as<int>;
  worker.compute(tile, flag);
  { worker.dot(i, i) } -> std::convertible_to<Dot<Scalar<typename W::Input>>>;
};

/// One look at the tiles from `head` on in the queue, which puts those for the next look from `tail` on.
struct Round {
  Size due = 0;
  std::uint64_t head = 0;
  std::uint64_t tail = 0;
  int number = 0;  ///< −1 for a first look with a sampled Σ|a||b|, which only picks the tiles for the next
  bool repairs = false;

  CHECKMAT_SHARED void advance(Size queued) {
    due = queued;
    head = tail;
    tail += static_cast<std::uint64_t>(queued);
  }
};

/// What an audit needs beside the round.
struct AuditArguments {
  Problem problem;
  Thresholds thresholds;
  TileQueue queue;
  bool by_element = false;        ///< each thread computes its own elements, and the workers nothing
  std::byte* partials = nullptr;  ///< room for the Dots of `slots` tiles
  Size slots = 0;
  Strikes strikes{};
};

template <Team AnyTeam, TileWorker Worker>
class TileAudit {
 public:
  CHECKMAT_SHARED TileAudit(const AuditArguments& arguments, AnyTeam& team, Worker& worker,
                            const Round& round)
      : x_{arguments},
        team_{team},
        worker_{worker},
        round_{round},
        judge_{x_.problem, x_.thresholds, x_.strikes},
        rows_{static_cast<int>(least<Size>(x_.problem.m, tile_rows))},
        area_{rows_ * static_cast<int>(least<Size>(x_.problem.n, tile_cols))} {}

  /// Returns this thread's share of the tally.
  CHECKMAT_SHARED GemmTally run() {
    // A few tiles are split along the inner dimension, to keep all workers busy.
    const Size wanted = greatest<Size>(least(worker_.count(), x_.slots) / round_.due, 1);
    const Size depth = greatest(round_up(divide_up(x_.problem.k, wanted), split_unit), split_unit);
    const Size splits = x_.by_element ? 0 : divide_up(x_.problem.k, depth);

    // Each round starts at another worker, so that a faulty one does not confirm its own repair.
    const Size start = (worker_.rank() + (round_.number + 1) * (worker_.count() / 2 | 1)) % worker_.count();
    CHECKMAT_NO_UNROLL
    for (Size item = start; splits > 0 && item < round_.due * splits; item += worker_.count()) {
      const Place corner = corner_of(item / splits);
      const Problem tile = terms_of(corner, item % splits * depth, depth);
      worker_.compute(tile, round_.number >= 0);
      if (splits > 1) {
        store(tile, partials() + item * area_);
      } else {
        for_each_share(tile, [&](Share share) {
          screen(corner, share, [&](const auto& cols, auto& dots) {
            for (int k = 0; const int col : cols) dots[k++] = worker_.dot(share.row, col);
          });
        });
      }
    }
    if (splits != 1) combine(splits);
    return tally_;
  }

 private:
  using T = typename Worker::Input;
  using Partial = Dot<Scalar<T>>;
  using Stored = decltype(std::declval<Worker>().dot(0, 0));  ///< which may be smaller
  static_assert(sizeof(Stored) <= sizeof(Partial));
  static constexpr int burst = 8;  ///< loads in flight

  [[nodiscard]] CHECKMAT_SHARED Stored* partials() const { return reinterpret_cast<Stored*>(x_.partials); }

  [[nodiscard]] CHECKMAT_SHARED Place corner_of(Size k) const {
    const TileQueue& queue = x_.queue;
    return queue.corner(round_.due == queue.count ? k
                                                  : queue.at(round_.head + static_cast<std::uint64_t>(k)));
  }

  [[nodiscard]] CHECKMAT_SHARED Problem terms_of(Place corner, Size begin, Size depth) const {
    const Problem& p = x_.problem;
    return {.m = least<Size>(p.m - corner.row, tile_rows),
            .n = least<Size>(p.n - corner.col, tile_cols),
            .k = least(p.k - begin, depth),
            .a = p.a.from({corner.row, begin, corner.batch}),
            .b = p.b.from({begin, corner.col, corner.batch})};
  }

  /// Deals the elements of a tile to the worker's threads: each gets every `step`th of one row, from `col`
  /// on.
  struct Share {
    int row;
    int col;
    int step;
  };

  CHECKMAT_SHARED void for_each_share(const Problem& tile, std::invocable<Share> auto&& body) const {
    const int rows = least(Worker::threads, tile.m > 32 ? tile_rows : 32);
    const int col = worker_.thread() / rows;
    CHECKMAT_NO_UNROLL
    for (int row = worker_.thread() % rows; row < tile.m && col < tile.n; row += rows)
      body(Share{row, col, Worker::threads / rows});
  }

  CHECKMAT_SHARED void store(const Problem& tile, Stored* to) const {
    for_each_share(tile, [&](Share share) {
      for (int col = share.col; col < tile.n; col += share.step)
        to[col * rows_ + share.row] = worker_.dot(share.row, col);
    });
  }

  /// Judges a share of a tile. read(cols, dots) gives the Dots of any number of its columns.
  CHECKMAT_SHARED void screen(Place corner, Share share,
                              std::invocable<const int (&)[1], Partial (&)[1]> auto&& read) {
    const int last = static_cast<int>(least<Size>(x_.problem.n - corner.col, tile_cols)) - 1;
    const Size row = corner.row + share.row;
    CHECKMAT_NO_UNROLL
    for (int first = share.col; first <= last; first += burst * share.step) {
      int cols[burst];
      // Surplus places repeat a column of this share, since another thread may be repairing the last one.
      for (int k = 0; k < burst; ++k)
        cols[k] = first + k * share.step <= last ? first + k * share.step : first;
      typename Judge<T>::Seen seen[burst];
      judge_.look({row, corner.col, corner.batch}, cols, seen);
      Partial dots[burst];
      read(cols, dots);
      unsigned refused = 0;
      for (int k = 0; k < burst; ++k) refused |= (judge_.accepts(seen[k], dots[k]) ? 0U : 1U) << k;

      CHECKMAT_NO_UNROLL
      for (int col = first; refused != 0 && col <= last; col += share.step, refused >>= 1) {
        if ((refused & 1U) == 0) continue;
        const int one[1]{col};
        Partial dot[1];
        read(one, dot);
        rule({row, corner.col + col, corner.batch}, dot[0]);
      }
    }
  }

  /// Judges each element from the partial sums of its `splits`, or, with none, from its terms.
  CHECKMAT_SHARED void combine(Size splits) {
    team_.sync();
    // Finding a tile takes longer than judging an element, so a thread takes several where there are enough.
    const Size each = divide_up(round_.due * area_, worker_.count() * Worker::threads);
    if (each >= burst && !x_.by_element) {
      combine_rows(splits);
    } else {
      combine_elements(splits, each);
    }
  }

  /// For many tiles with few splits: the loads in flight are those of neighbours in a row.
  CHECKMAT_SHARED void combine_rows(Size splits) {
    const auto groups = static_cast<int>(divide_up(area_ / rows_, Size{2} * burst));
    const int shares = groups * rows_;
    team_.for_each(round_.due * shares, [&](Size item) {
      const Size k = item / shares;
      const auto own = static_cast<int>(item - k * shares);
      const Share share{own % rows_, own / rows_, groups};
      const Place corner = corner_of(k);
      if (corner.row + share.row >= x_.problem.m) return;
      screen(corner, share, [&](const auto& cols, auto& dots) {
        const Stored* parts = partials() + k * splits * area_ + share.row;
        CHECKMAT_NO_UNROLL
        for (Size s = 0; s < splits; ++s, parts += area_) {
          for (int j = 0; const int col : cols) dots[j++].append(parts[Size{col} * rows_]);
        }
      });
    });
  }

  /// For few tiles: the loads in flight are those of one element's splits.
  CHECKMAT_SHARED void combine_elements(Size splits, Size each) {
    const auto shares = static_cast<int>(divide_up(area_, x_.by_element ? 1 : each));
    team_.for_each(round_.due * shares, [&](Size item) {
      const Size k = item / shares;
      const Place corner = corner_of(k);
      CHECKMAT_NO_UNROLL
      for (auto element = static_cast<int>(item - k * shares); element < area_; element += shares) {
        const Place place{corner.row + element % rows_, corner.col + element / rows_, corner.batch};
        if (!x_.problem.holds(place)) continue;
        Partial dot = x_.by_element ? judge_.dot(place) : Partial{};
        const Stored* parts = partials() + k * splits * area_ + element;
        typename Judge<T>::Seen seen[1];
        judge_.look(place, {0}, seen);
        CHECKMAT_NO_UNROLL
        for (int first = 0; first < splits; first += 2 * burst) {
          Stored loaded[2 * burst];
          for (int s = 0; s < 2 * burst; ++s)
            loaded[s] = first + s < splits ? parts[Size{first + s} * area_] : Stored{};
          for (const Stored& part : loaded) dot.append(part);
        }
        if (!judge_.accepts(seen[0], dot)) rule(place, dot);
      }
    });
  }

  /// Apart, so that what it keeps in registers does not crowd the worker's loop.
  CHECKMAT_COLD static GemmTally ruling_on(const AuditArguments& x, Place place, Partial dot, bool repair,
                                           bool certain) {
    return Judge<T>{x.problem, x.thresholds, x.strikes}.rule(place, dot, repair, certain);
  }

  CHECKMAT_SHARED void rule(Place place, const Partial& dot) {
    if (round_.number >= 0 || !is_finite(dot.sum)) {
      const GemmTally ruling = ruling_on(x_, place, dot, round_.repairs, tally_.wrong > 0);
      tally_.merge(ruling);
      if (ruling.wrong == 0) return;
    }
    if (!x_.queue || queued_ == x_.queue.tile_of(place)) return;
    queued_ = x_.queue.tile_of(place);
    tally_.queued += x_.queue.push(team_, queued_, 1, round_.tail);
  }

  const AuditArguments& x_;
  AnyTeam& team_;
  Worker& worker_;
  const Round& round_;
  Judge<T> judge_;
  int rows_;  ///< of the largest tile
  int area_;
  GemmTally tally_;
  Size queued_ = -1;  ///< the tile that this thread last queued
};

}  // namespace checkmat::detail
