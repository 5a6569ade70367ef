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

  /// An element of the result, and its β·old + bias.
  struct Seen {
    Scalar<T> value;
    Scalar<T> addend;
  };

  /// Reads several elements, `cols` to the right of `place`, with all their loads in flight together.
  template <int Count>
  CHECKMAT_SHARED void look(Place place, const int (&cols)[Count], Seen (&seen)[Count]) const {
    const auto gather = [&]<Element U>(const U* first, Size step, Scalar<T> Seen::* member) {
      U loaded[Count];
      for (int k = 0; k < Count; ++k) loaded[k] = first[cols[k] * step];
      for (int k = 0; k < Count; ++k) seen[k].*member = static_cast<Scalar<T>>(loaded[k]);
    };
    const auto read = [&](const Strided& x, Scalar<T> Seen::* member) {
      if (Real<T> || x.storage == Storage::f32) {
        gather(x.at<Scalar<T>>(place), x.col_step(), member);
      } else {
        gather(x.at<T>(place), x.col_step(), member);
      }
    };
    for (Seen& one : seen) one.addend = 0;
    if (problem.beta != 0) read(problem.old, &Seen::addend);
    read(problem.result, &Seen::value);
    for (Seen& one : seen) one.addend *= static_cast<Scalar<T>>(problem.beta);
    if (!problem.bias) return;
    for (int k = 0; k < Count; ++k)
      seen[k].addend += problem.bias.read<T>({place.row, place.col + cols[k], place.batch});
  }

  [[nodiscard]] CHECKMAT_SHARED bool accepts(const Seen& seen, const Dot<Scalar<T>>& dot) const {
    return thresholds.surely_agrees(seen.value, dot, static_cast<Scalar<T>>(problem.alpha), seen.addend);
  }

  /// Takes a close look at an element that was not accepted at once, and returns its share of the tally. Once
  /// a fault is `certain`, it is not worth a walk through the terms to spare a doubtful element.
  [[nodiscard]] CHECKMAT_SHARED GemmTally rule(Place place, const Dot<Scalar<T>>& dot, bool repair,
                                               bool certain) const {
    const double seen = problem.result.read<T>(place);
    const Addend addend = addend_at(place);
    const Comparison comparison = thresholds.compare(seen, dot, problem.alpha, addend);
    if (comparison.agrees() && thresholds.fits(seen)) return {};
    if (thresholds.beyond_judging(seen, comparison, dot.size)) return {.unknown = 1};
    if (problem.leeway.reads_terms && !is_finite(seen)) return {.unknown = 1};
    if (!certain && !on_tensor_cores() &&
        thresholds.compare(seen, dot, problem.alpha, addend, true).agrees() &&
        (is_periodic(place) || comparison.gap <= running_bound(place, addend.sum))) {
      return {};
    }
    if (problem.leeway.flushes && comparison.gap <= comparison.tolerance + flush_bound(place)) return {};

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

  [[nodiscard]] CHECKMAT_SHARED Addend addend_at(Place place) const {
    const double old = problem.beta == 0 ? 0 : problem.beta * problem.old.read<T>(place);
    const double bias = problem.bias ? problem.bias.read<T>(place) : 0;
    return {old + bias, std::fabs(old) + std::fabs(bias)};
  }

  /// What an element can lose if subnormal operands and results count as zero.
  [[nodiscard]] CHECKMAT_SHARED double flush_bound(Place place) const {
    constexpr double normal = std::numeric_limits<Scalar<T>>::min();
    double lost = 4 * normal;
    CHECKMAT_NO_UNROLL
    for (Size l = 0; l < problem.k; ++l)
      lost += normal * (2 + std::fabs(a_at(place, l))) + normal * std::fabs(b_at(place, l));
    return lost * greatest(std::fabs(problem.alpha), 1.0) + normal * std::fabs(problem.beta);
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
  [[nodiscard]] CHECKMAT_SHARED double running_bound(Place place, double addend) const {
    constexpr int burst = 16;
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
