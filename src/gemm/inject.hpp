#pragma once

// The injector's side of a dense product. The vendor's kernels have no hooks, so a fault inside one is
// applied to its result: directly for an accumulator, and by its effect on a tile for an operand.

#include <cstdint>

#include <checkmat/check/detail/strike.hpp>

#include "gemm/problem.hpp"

namespace checkmat::detail {

/// A Strike's step: what has just been written.
enum Moment : std::uint8_t { after_product, after_encoding, after_sums };

/// What a strike makes of a value that is stored as `storage`.
CHECKMAT_SHARED double struck(Strike& strike, Storage storage, Size element, double value) {
  if (storage == Storage::f64) return strike.corrupt(element, value);
  const auto single = static_cast<float>(value);
  if (storage == Storage::f32) return strike.corrupt(element, single);
  if (storage == Storage::f16) {
    Half half{single};
    half.bits = strike.corrupt_bits<std::uint16_t>(element, half.bits, 0x7C00);
    return static_cast<float>(half);
  }
  BFloat16 brain{single};
  brain.bits = strike.corrupt_bits<std::uint16_t>(element, brain.bits, 0x7F80);
  return static_cast<float>(brain);
}

/// A persistent fault in the output strikes a repair too.
CHECKMAT_SHARED double struck_repair(const Strikes& strikes, const Problem& problem, Place local,
                                     double value) {
  CHECKMAT_NO_UNROLL
  for (int k = 0; k < strikes.count; ++k) {
    Strike& strike = strikes.list[k];
    if (strike.hook != Hook::output || !strike.persistent) continue;
    const Size number = problem.numbering.number(local);
    const Size down = (number - strike.first) % problem.numbering.rows;
    const Size across = (number - strike.first) / problem.numbering.rows;
    if (number >= strike.first && down <= strike.span && down % strike.stride == 0 &&
        across <= strike.across_span && across % strike.across_stride == 0) {
      value = struck(strike, problem.result.storage, number, value);
    }
  }
  return value;
}

/// Applies the strikes of one moment. Item (i mod 128, j mod 128) owns element (i, j), so strikes that
/// overlap act in their order.
struct Inject {
  static constexpr Size side = 128;

  Problem problem;
  Strikes strikes;
  Moment moment = after_product;
  bool replay = false;  ///< only persistent faults strike

  [[nodiscard]] CHECKMAT_SHARED static Size work() { return side * side; }

  CHECKMAT_SHARED void operator()(Size item) const {
    CHECKMAT_NO_UNROLL
    for (int k = 0; k < strikes.count; ++k) {
      Strike& strike = strikes.list[k];
      if (strike.step != moment || (replay && !strike.persistent)) continue;
      if (strike.hook == Hook::operand) {
        strike_operand(strike, item % side, item / side);
      } else if (strike.hook != Hook::memory) {
        strike_result(strike, item % side, item / side);
      } else if (item == 0) {
        strike.corrupt_memory();
      }
    }
  }

 private:
  CHECKMAT_SHARED void strike_result(Strike& strike, Size own_row, Size own_col) const {
    const Place first = problem.numbering.place(strike.first);
    const auto from = [](Size start, Size own) {
      return static_cast<std::uint32_t>((own - start) & (side - 1));
    };
    for (std::uint32_t down = from(first.row, own_row); down <= strike.span; down += side) {
      for (std::uint32_t across = from(first.col, own_col); across <= strike.across_span; across += side) {
        const Place local = problem.numbering.local({first.row + down, first.col + across, first.batch});
        if (down % strike.stride != 0 || across % strike.across_stride != 0 || !problem.holds(local))
          continue;
        problem.result.set(local, struck(strike, problem.result.storage, problem.numbering.number(local),
                                         problem.result.get(local)));
      }
    }
  }

  /// One tile loads part of a row of A wrongly, or of a column of B, which spoils one of its rows or columns.
  CHECKMAT_SHARED void strike_operand(Strike& strike, Size own_row, Size own_col) const {
    const Place first = problem.numbering.place(strike.first);
    const bool in_row = (strike.pattern & 1U) != 0;
    const Place place{first.row / side * side + own_row, first.col / side * side + own_col, first.batch};
    const Place local = problem.numbering.local(place);
    if ((in_row ? place.row != first.row : place.col != first.col) || !problem.holds(local)) return;

    const bool in_a = in_row != problem.numbering.transposed;
    const auto start = static_cast<Size>(strike.pattern >> 2) % problem.k;
    const Size end = least(start + greatest(strike.span, strike.across_span) + 1, problem.k);
    double error = 0;
    CHECKMAT_NO_UNROLL
    for (Size l = start; l < end; l += greatest(strike.stride, strike.across_stride)) {
      const double a = problem.a.get({local.row, l, local.batch});
      const double b = problem.b.get({l, local.col, local.batch});
      const double loaded = in_a ? a : b;
      error += (struck(strike, problem.a.storage, l, loaded) - loaded) * (in_a ? b : a);
    }
    problem.result.set(local, problem.result.get(local) + problem.alpha * error);
  }
};

}  // namespace checkmat::detail
