#pragma once

// The weighted checksum of a sparse product t = A·x: Σ wᵢtᵢ must equal Σ cⱼxⱼ, where c = Aᵀw.
// docs/guarantees.md derives the threshold and the floors.

#include <cmath>
#include <cstdint>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat::detail {

/// τ: every error in tᵢ above τ·dᵢ·maxₖ(sₖ/dₖ) is caught.
template <Real T>
inline constexpr double detection_floor = sizeof(T) == 8 ? 1e-9 : 1e-2;

/// What a product kernel forms for one row. Without checking, only `value`.
template <Real T>
struct RowSums {
  T value = 0;      ///< tᵢ = Σ aᵢⱼxⱼ
  T magnitude = 0;  ///< sᵢ = Σ |aᵢⱼxⱼ|
  T norm = 0;       ///< dᵢ = Σ |aᵢⱼ|
  T shadow = 0;     ///< Σ (¾aᵢⱼ)·xⱼ: the same sum from other operands

  template <bool Checked>
  CHECKMAT_SHARED void add(T a, T x) {
    value = multiply_add(a, x, value);
    if constexpr (Checked) {
      magnitude = multiply_add(std::fabs(a), std::fabs(x), magnitude);
      norm += std::fabs(a);
      shadow = multiply_add(T{0.75} * a, x, shadow);
    }
  }

  template <Real U>
  CHECKMAT_SHARED void merge(const RowSums<U>& other) {
    value += static_cast<T>(other.value);
    magnitude += static_cast<T>(other.magnitude);
    norm += static_cast<T>(other.norm);
    shadow += static_cast<T>(other.shadow);
  }

  /// Whether the row agrees with itself. Errors in several rows can cancel in a checksum, but not here, so
  /// only a wrongly loaded x depends on the checksum alone. |tᵢ| ≤ sᵢ guards empty rows exactly.
  [[nodiscard]] CHECKMAT_SHARED bool consistent() const {
    constexpr auto tolerance = static_cast<T>(detection_floor<T> / 1000);
    const T allowed = multiply_add(tolerance, magnitude, 1024 * smallest_subnormal<T>);
    return std::fabs(value) <= magnitude && std::fabs(multiply_add(T{-0.75}, value, shadow)) <= allowed;
  }
};

/// wᵢ: a pseudo-random number in ±[1, 2) over the power of two below dᵢ, so that 1 ≤ |wᵢ|·dᵢ < 4 and small
/// rows count as much as large ones. It is made from integers on the fly and costs no memory traffic.
CHECKMAT_SHARED double row_weight(Index row, double norm) {
  constexpr std::uint32_t seed = 0x6A09E667;
  std::uint32_t hash = (static_cast<std::uint32_t>(row) ^ seed) * 0x2C1B3C6DU;
  hash = (hash ^ (hash >> 16)) * 0x297A2D39U;
  hash = (hash ^ (hash >> 15)) * 0x846CA68BU;
  const std::uint32_t exponent = least(high_word(norm) >> 20, 2045U);
  const std::uint32_t high = (hash & 0x80000000U) | ((2046U - exponent) << 20) | ((hash >> 11) & 0xFFFFFU);
  return from_bits<double>((std::uint64_t{high} << 32) | (hash << 21));  // all 32 bits, so no two rows match
}

/// The running checksum of a product. `Checksum<false>` costs nothing.
template <bool Checked>
struct Checksum {
  double gap = 0;          ///< Σ wᵢtᵢ − Σ cⱼxⱼ
  double total = 0;        ///< Σ |wᵢ|sᵢ
  Digest matrix = 0;       ///< of every stored word of A that was read, less what it should be
  std::uint32_t peak = 0;  ///< the high word of max |wᵢ|sᵢ; all ones once a row is in doubt

  template <Real T>
  CHECKMAT_SHARED void add_row(Index row, const RowSums<T>& sums) {
    const double norm = sums.norm;
    const double weight = row_weight(row, norm);
    const double size = std::fabs(weight) * static_cast<double>(sums.magnitude);
    gap = multiply_add(weight, static_cast<double>(sums.value), gap);
    total += size;
    peak = greatest(peak, high_word(size));
    // A subnormal or infinite dᵢ has no fitting weight. A row with dᵢ = 0 needs none, since it must be
    // exactly 0.
    const bool weighable = norm == 0 ? sums.magnitude == 0 : high_word(norm) - 0x00100000U < 0x7FD00000U;
    require(weighable && sums.consistent());
  }

  template <Real T>
  CHECKMAT_SHARED void add_column(T column_sum, T x) {
    gap = multiply_add(-static_cast<double>(column_sum), static_cast<double>(x), gap);
  }

  CHECKMAT_SHARED void add_matrix(Digest share) { matrix += share; }
  CHECKMAT_SHARED void require(bool holds) { peak = holds ? peak : ~0U; }

  CHECKMAT_SHARED void merge(const Checksum& other) {
    gap += other.gap;
    total += other.total;
    matrix += other.matrix;
    peak = greatest(peak, other.peak);
  }

  /// Whether rounding explains the gap. False raises a suspicion, which only recomputing the rows can settle.
  ///
  /// The threshold is six or more standard deviations of a random walk over the rows, whose Σ(wᵢsᵢ)² is at
  /// most peak·total, and never more than half the floor. `row_variance` comes from rounding_variance(), and
  /// `chain` is the longest run of additions into `gap`. Sums near underflow or overflow are always suspect.
  template <Real T>
  [[nodiscard]] CHECKMAT_SHARED bool passes(double row_variance, double chain) const {
    constexpr std::uint32_t near_underflow = 0x05000000;  // 2⁻⁹⁴³
    constexpr std::uint32_t near_overflow = 0x7FD00000;   // 2¹⁰²²
    if (peak == 0) return total == 0 && gap == 0;
    if (peak < near_underflow || peak >= near_overflow) return false;
    const double scale =
        from_high_word(0x7FE00000U - (peak & infinite_high_word));  // keeps the squares in range
    const double largest = scale * from_high_word(peak);
    const double size = scale * std::fabs(gap);
    const double variance = row_variance + 4 * unit_roundoff<double> * unit_roundoff<double> * chain;
    return size <= detection_floor<T> / 8 * largest && size * size <= variance * largest * (scale * total);
  }
};

template <>
struct Checksum<false> {
  template <Real T>
  CHECKMAT_SHARED void add_row(Index, const RowSums<T>&) {}
  template <Real T>
  CHECKMAT_SHARED void add_column(T, T) {}
  CHECKMAT_SHARED void add_matrix(Digest) {}
  CHECKMAT_SHARED void require(bool) {}
  CHECKMAT_SHARED void merge(const Checksum&) {}
};

/// The square of what the threshold allows for the rounding of one row, over its sᵢ.
template <Real T>
[[nodiscard]] double rounding_variance(double mean_length) {
  constexpr double allowed = 1.5 * static_cast<double>(unit_roundoff<T>);
  return allowed * allowed * (mean_length + 8);
}

}  // namespace checkmat::detail
