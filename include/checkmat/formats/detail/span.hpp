#pragma once

#include <concepts>

#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat::detail {

/// Positions in the entry arrays of a sparse matrix.
struct Span {
  Size begin = 0;
  Size end = 0;

  [[nodiscard]] CHECKMAT_SHARED Size size() const { return end - begin; }

  /// Cut to at most `longest` positions within [low, high), so that a corrupt offset leads nowhere else.
  [[nodiscard]] CHECKMAT_SHARED Span clamped(Size low, Size high, Size longest) const {
    const Size first = least(greatest(begin, low), high);
    return {first, least(greatest(end, first), least(high, first + longest))};
  }
};

/// The last i in [0, count) with start(i) ≤ position, where the starts do not fall; 0 if there is none.
CHECKMAT_SHARED Size last_start(Size count, Size position, std::invocable<Size> auto&& start) {
  Size first = 0;
  for (Size end = count; end - first > 1;) {
    if (const Size middle = (first + end) / 2; start(middle) <= position) {
      first = middle;
    } else {
      end = middle;
    }
  }
  return first;
}

}  // namespace checkmat::detail
