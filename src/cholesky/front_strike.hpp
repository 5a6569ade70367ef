#pragma once

// The injector's side of a front's kernels.

#include <concepts>

#include <checkmat/check/detail/strike.hpp>

namespace checkmat::detail {

/// A fault in one front. Its hook is one of
///   row_sum    the front's elements, after assembly and before their own elimination
///   output     the panel's and the update's, before they are summed and written
///   checksum   the gap
struct FrontStrike {
  Strike strike;
  Index front = 0;
  Index row = 0;  ///< of its first element
  Index col = 0;
};

/// Rows [top, bottom) and columns [left, right) of a front.
struct FrontWindow {
  Index top = 0;
  Index bottom = 0;
  Index left = 0;
  Index right = 0;
};

struct FrontStrikes {
  FrontStrike* list = nullptr;
  int count = 0;

  /// Strikes the lower triangle's elements in a window. `at(i, j)` is a reference to the front's element.
  /// Each of `threads` threads calls this with its own `rank`.
  CHECKMAT_SHARED void hit(Hook hook, Index front, FrontWindow window, int rank, int threads,
                           std::invocable<Index, Index> auto&& at) const {
    CHECKMAT_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      FrontStrike& fault = list[k];
      if (fault.front != front || fault.strike.hook != hook || !fault.strike.armed) continue;
      const Strike& shape = fault.strike;
      const auto height = static_cast<int>(shape.span / shape.stride + 1);
      const auto width = static_cast<int>(shape.across_span / shape.across_stride + 1);
      CHECKMAT_NO_UNROLL
      for (int e = rank; e < height * width; e += threads) {
        const Index i = fault.row + e % height * static_cast<Index>(shape.stride);
        const Index j = fault.col + e / height * static_cast<Index>(shape.across_stride);
        if (i >= j && i >= window.top && i < window.bottom && j >= window.left && j < window.right)
          at(i, j) = fault.strike.corrupt(e, at(i, j));
      }
    }
  }

  [[nodiscard]] CHECKMAT_SHARED double hit_gap(Index front, double gap) const {
    CHECKMAT_NO_UNROLL
    for (int k = 0; k < count; ++k) {
      Strike& strike = list[k].strike;
      if (list[k].front == front && strike.hook == Hook::checksum && strike.armed)
        gap = strike.corrupt(0, gap);
    }
    return gap;
  }
};

}  // namespace checkmat::detail
