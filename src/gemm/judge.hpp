#pragma once

#include <cmath>
#include <limits>

#include "gemm/inject.hpp"
#include "gemm/thresholds.hpp"
#include "gemm/verdict.hpp"

namespace checkmat::detail {

/// Judges elements of a product of T against their recomputation, and repairs them.
template <Element T>
struct Judge {
  const Problem& problem;
  const Thresholds& thresholds;
  const Strikes& strikes;

  /// An element of the result, and of the old C.
  struct Seen {
    Scalar<T> value;
    Scalar<T> old;
  };

  [[nodiscard]] CHECKMAT_SHARED Seen look(Place place) const {
    return {problem.result.read<T>(place),
            problem.beta == 0 ? 0 : static_cast<Scalar<T>>(*problem.old.at<T>(place))};
  }

  /// The same for several elements, `cols` to the right of `place`, with all their loads in flight together.
  template <int Count>
  CHECKMAT_SHARED void look(Place place, const int (&cols)[Count], Seen (&seen)[Count]) const {
    const auto gather = [&]<Element U>(const U* first, Size step, Scalar<T> Seen::* member) {
      U loaded[Count];
      for (int k = 0; k < Count; ++k) loaded[k] = first[cols[k] * step];
      for (int k = 0; k < Count; ++k) seen[k].*member = static_cast<Scalar<T>>(loaded[k]);
    };
    for (Seen& one : seen) one.old = 0;
    if (problem.beta != 0) gather(problem.old.at<T>(place), problem.old.col_step(), &Seen::old);
    if (Real<T> || problem.result.storage == Storage::f32) {
      gather(problem.result.at<Scalar<T>>(place), problem.result.col_step(), &Seen::value);
    } else {
      gather(problem.result.at<T>(place), problem.result.col_step(), &Seen::value);
    }
  }

  [[nodiscard]] CHECKMAT_SHARED bool accepts(const Seen& seen, const Dot<Scalar<T>>& dot) const {
    using S = Scalar<T>;
    return thresholds.surely_agrees(seen.value, dot, static_cast<S>(problem.alpha),
                                    static_cast<S>(problem.beta) * seen.old);
  }

  /// Takes a close look at an element that was not accepted at once, and returns its share of the tally. Once
  /// a fault is `certain`, it is not worth a walk through the terms to spare a doubtful element.
  [[nodiscard]] CHECKMAT_SHARED GemmTally rule(Place place, const Dot<Scalar<T>>& dot, bool repair,
                                               bool certain) const {
    const Seen seen = look(place);
    const Comparison comparison = compare(seen, dot, false);
    if (comparison.agrees() && thresholds.fits(seen.value)) return {};
    if (thresholds.beyond_judging(seen.value, comparison, dot.size)) return {.unknown = 1};
    if (!certain && !on_tensor_cores() && compare(seen, dot, true).agrees() &&
        (is_periodic(place) || comparison.gap <= running_bound(place, seen))) {
      return {};
    }

    if (repair) {
      const double value = struck_repair(strikes, problem, place, comparison.exact);
      problem.result.set(place, value);
      if (problem.rounds_early()) problem.rounded.set(place, value);
    }
    return {.wrong = 1,
            .first = problem.numbering.number(place),
            .gap = is_finite(comparison.gap) ? comparison.gap : std::numeric_limits<double>::infinity(),
            .tolerance = comparison.tolerance};
  }

  /// One thread's own recomputation, in twice the precision of the sums.
  [[nodiscard]] CHECKMAT_SHARED Dot<Scalar<T>> dot(Place place) const {
    CompensatedSum sum;
    double size = 0;
    double reach = 0;
    for (Size l = 0; l < problem.k; ++l) {
      const double a = a_at(place, l);
      const double b = b_at(place, l);
      if constexpr (std::same_as<T, double>) {
        sum.add(a, b);
      } else {
        sum.high += a * b;
      }
      size += magnitude(a) * magnitude(b);
      reach = greatest(reach, std::fabs(sum.high));
    }
    return {sum.value(), static_cast<Scalar<T>>(size), static_cast<Scalar<T>>(reach)};
  }

 private:
  [[nodiscard]] CHECKMAT_SHARED bool on_tensor_cores() const {
    return !Real<T> || problem.precision == Precision::tf32;
  }

  [[nodiscard]] CHECKMAT_SHARED Comparison compare(const Seen& seen, const Dot<Scalar<T>>& dot,
                                                   bool worst_case) const {
    return thresholds.compare(seen.value, dot, problem.alpha, problem.beta * seen.old, worst_case);
  }

  [[nodiscard]] CHECKMAT_SHARED double a_at(Place place, Size l) const {
    return static_cast<Scalar<T>>(*problem.a.at<T>({place.row, l, place.batch}));
  }

  [[nodiscard]] CHECKMAT_SHARED double b_at(Place place, Size l) const {
    return static_cast<Scalar<T>>(*problem.b.at<T>({l, place.col, place.batch}));
  }

  /// Tensor cores round a subnormal operand as coarsely as the smallest normal one.
  [[nodiscard]] CHECKMAT_SHARED double magnitude(double operand) const {
    if (!on_tensor_cores()) return std::fabs(operand);
    return greatest(std::fabs(operand), std::same_as<T, Half> ? 0x1p-14 : 0x1p-126);
  }

  /// Terms `first`, `first + step`, …, with their loads in flight together. Those beyond the last are zero.
  template <int Count>
  CHECKMAT_SHARED void load_terms(Place place, Size first, Size step, double (&terms)[Count]) const {
    CHECKMAT_UNROLL
    for (int s = 0; s < Count; ++s) {
      const Size l = least(first + s * step, problem.k - 1);
      terms[s] = a_at(place, l) * b_at(place, l) * (l == first + s * step ? 1 : 0);
    }
  }

  /// Wilkinson's running bound, which is rigorous for a sum in the natural order, with β·old first or last.
  [[nodiscard]] CHECKMAT_SHARED double running_bound(Place place, const Seen& seen) const {
    constexpr int burst = 16;
    const double addend = problem.beta * seen.old;
    double sum = 0;
    double alone = 0;
    double after_addend = 0;
    CHECKMAT_NO_UNROLL
    for (Size first = 0; first < problem.k; first += burst) {
      double terms[burst];
      load_terms(place, first, 1, terms);
      for (const double term : terms) {
        sum += problem.alpha * term;
        alone += unit_roundoff<Scalar<T>> * std::fabs(sum);
        after_addend += unit_roundoff<Scalar<T>> * std::fabs(sum + addend);
      }
    }
    return greatest(alone, after_addend);
  }

  /// Whether the terms tend to repeat their signs after 64. A kernel with several accumulators then has
  /// partial sums far larger than those in the natural order, and only the worst-case bound holds.
  [[nodiscard]] CHECKMAT_SHARED bool is_periodic(Place place) const {
    constexpr Size period = 64;
    constexpr int samples = 16;  // with fewer, random signs would look coherent
    const Size step = greatest<Size>(problem.k / period / samples, 1) * period;
    double coherent = 0;
    double size = 0;
    CHECKMAT_NO_UNROLL
    for (Size first = 0; first < least(period, problem.k); ++first) {
      double terms[samples];
      load_terms(place, first, step, terms);
      double sum = 0;
      for (const double term : terms) {
        sum += term;
        size += std::fabs(term);
      }
      coherent += std::fabs(sum);
    }
    return 2 * coherent >= size;
  }
};

}  // namespace checkmat::detail
