#pragma once

// What can be learnt about y = f(x) without seeing inside f. If f is linear and symmetric, and c = f(w) for
// some random w, then wᵀy = cᵀx.

#include <cmath>
#include <cstdint>

#include <checkmat/check/detail/checksum.hpp>
#include <checkmat/check/detail/strike.hpp>

namespace checkmat::detail {

template <Real T>
[[nodiscard]] CHECKMAT_SHARED T probe_element(Index i) {
  return static_cast<T>(row_weight(i, 1));
}

template <Real T>
struct WriteProbe {
  using Result = Nothing;

  Index rows = 0;
  T* w = nullptr;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    team.for_each(rows, [&](Size i) { w[i] = probe_element<T>(static_cast<Index>(i)); });
    return {};
  }
};

struct Inspection {
  double gap = 0;    ///< wᵀy − cᵀx
  double total = 0;  ///< the magnitudes of its terms
  Digest x = 0;
  Digest y = 0;
  Digest c = 0;

  // The bits of doubles, in whose order NaN is the largest.
  std::uint64_t largest_x = 0;
  std::uint64_t largest_y = 0;
  std::uint64_t largest_c = 0;
  std::uint64_t difference = 0;  ///< the largest between y and another result

  CHECKMAT_SHARED void merge(const Inspection& other) {
    gap += other.gap;
    total += other.total;
    x += other.x;
    y += other.y;
    c += other.c;
    largest_x = greatest(largest_x, other.largest_x);
    largest_y = greatest(largest_y, other.largest_y);
    largest_c = greatest(largest_c, other.largest_c);
    difference = greatest(difference, other.difference);
  }

  /// Stands in for the largest sum of magnitudes in an element of y.
  [[nodiscard]] double size() const {
    return from_bits<double>(largest_y) + from_bits<double>(largest_c) * from_bits<double>(largest_x);
  }
};

template <Real T>
struct Inspect {
  using Result = Inspection;

  Index rows = 0;
  const T* x = nullptr;
  T* y = nullptr;  ///< written only by the injector
  const T* c = nullptr;
  const T* other = nullptr;  ///< may be null
  Strikes strikes{};

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Loaded {
      T x, y, c, other;
    };
    const auto size = [](T value) { return to_bits(std::fabs(static_cast<double>(value))); };
    Inspection sums;
    team.stream(
        rows, sums, [&](Index i) { return Loaded{x[i], y[i], c[i], other == nullptr ? T{0} : other[i]}; },
        [&](Inspection& tally, Index i, const Loaded& at) {
          const Key key{i};
          const T value = strikes.hit(Hook::output, i, at.y);
          if (to_bits(value) != to_bits(at.y)) y[i] = value;
          const double left = static_cast<double>(probe_element<T>(i)) * static_cast<double>(value);
          const double right = static_cast<double>(at.c) * static_cast<double>(at.x);
          const bool same =
              other == nullptr || value == at.other || (std::isnan(value) && std::isnan(at.other));
          tally.merge({left - right, std::fabs(left) + std::fabs(right), key.of(at.x), key.of(value),
                       key.of(at.c), size(at.x), size(value), size(at.c), same ? 0 : size(value - at.other)});
        });
    return team.reduce(sums);
  }
};

}  // namespace checkmat::detail
