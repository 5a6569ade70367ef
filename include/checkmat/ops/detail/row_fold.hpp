#pragma once

#include <concepts>
#include <cstdint>

#include <checkmat/core/detail/team.hpp>
#include <checkmat/formats/detail/sparse_layout.hpp>

namespace checkmat::detail {

/// Sums anything over the entries of each row, for work beside the fast kernels. A thread takes a row, but
/// the whole team shares the longest tails first, by a route of its own and not by their pieces.
template <Tally Sum, Real T, std::invocable<Sum&, Size, Index, T> Add>
class RowFold {
 public:
  /// add(sum, row, column, value) takes in one entry. All threads construct this together, and it uses the
  /// matrix's scratch until their next barrier.
  CHECKMAT_SHARED RowFold(Team auto& team, const SparseLayout<T>& a, const Add& add) : a_{&a}, add_{add} {
    const Tails& tails = a.tails;
    if (tails.parts == 0) return;
    team.for_each(tails.parts, [&](Size part) {
      const Tail tail =
          tails.list[last_start(tails.count, part, [&](Size t) { return tails.list[t].first_part; })];
      const Span span = a.safe(tail.span);
      const Size begin = span.begin + (part - tail.first_part) * piece_entries;
      Sum sum;
      if (tail.row >= 0 && tail.row < a.rows) {
        a.for_each_in(Span{begin, span.end}.clamped(span.begin, span.end, piece_entries),
                      [&](Index column, T value) { add_(sum, tail.row, column, value); });
      }
      tails.slot<Sum>(tails.count + part) = sum;
    });
    team.sync();
  }

  CHECKMAT_SHARED Sum operator()(Size row) const {
    Sum sum;
    const auto visit = [&](Index column, T value) { add_(sum, row, column, value); };
    a_->for_each_in_head(row, visit);
    const std::uint32_t number = a_->tail_of(row);
    if (number == no_slot) return sum;
    const Tail tail = a_->tails.list[number];
    const Span span = a_->safe(tail.span);
    const Span slots = a_->tails.part_slots(tail, span);
    if (Tail::parts_of(span) == 0) a_->for_each_in(span, visit);
    for (Size k = slots.begin; k < slots.end; ++k) sum.merge(a_->tails.template slot<Sum>(k));
    return sum;
  }

 private:
  const SparseLayout<T>* a_;
  Add add_;
};

template <Tally Sum, Real T, std::invocable<Sum&, Size, Index, T> Add>
CHECKMAT_SHARED RowFold<Sum, T, Add> fold_rows(Team auto& team, const SparseLayout<T>& a, const Add& add) {
  return {team, a, add};
}

}  // namespace checkmat::detail
