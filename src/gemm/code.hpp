#pragma once

// The checksums of a dense product: which elements each one sums, and with what weights. For weights w on the
// columns of one group, C·w must equal α·A·(B·w) + β·old·w. docs/gemm.md has the reasons.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "gemm/strided.hpp"

namespace checkmat::detail {

/// The unit of recomputation.
inline constexpr int tile_rows = 128;
inline constexpr int tile_cols = 64;

/// Where a tile is split along the inner dimension, each part is a multiple of this deep.
inline constexpr Size split_unit = 128;

/// Room is reserved only for parts at least this deep. Storing shorter ones of all tiles would cost more
/// than it saves.
inline constexpr Size shortest_split = 256;

/// Columns are cut into panels, and a panel's columns are dealt in turn to its groups. Their number is a
/// prime above 16, so that the elements of a burst fall into different checksums and cannot cancel.
struct Panels {
  static constexpr int groups = 31;
  static constexpr Size widest = 4224;

  Size cols = 0;
  Size width = 0;
  Size count = 0;

  [[nodiscard]] static Panels of(Size cols) {
    const Size width = round_up(divide_up(cols, divide_up(cols, widest)), tile_cols);
    return {cols, width, divide_up(cols, width)};
  }

  [[nodiscard]] CHECKMAT_SHARED Size begin(Size panel) const { return panel * width; }
  [[nodiscard]] CHECKMAT_SHARED Size end(Size panel) const { return least(begin(panel) + width, cols); }

  /// The checksums of one row.
  [[nodiscard]] CHECKMAT_SHARED Size sums() const { return count * groups; }

  /// The same without those of empty groups.
  [[nodiscard]] Size used() const { return sums() - greatest<Size>(groups - (cols - begin(count - 1)), 0); }
};

/// The first 32 bits of a number, as a float. Those of doubles below 2¹⁰¹⁷ sort as the doubles do.
template <Real T>
CHECKMAT_SHARED float leading_word(T value) {
  return from_bits<float>(static_cast<std::uint32_t>(to_bits(value) >> (8 * sizeof(T) - 32)));
}

/// A word that sorts as the magnitude of a number does.
template <Real T>
CHECKMAT_SHARED std::uint32_t size_word(T value) {
  return to_bits(leading_word(value)) & 0x7FFFFFFFU;
}

/// 0 for zero, and otherwise the biased exponent plus 1.
template <Real T>
CHECKMAT_SHARED std::uint32_t level_of(std::uint32_t word) {
  return word == 0 ? 0 : (word >> (sizeof(T) == 8 ? 20 : 23)) + 1;
}

/// The largest levels in each matrix of the batch. All are zero between products.
struct Levels {
  /// The result has two words: its level as it is, and as it is lifted. B and the old C have one for each
  /// column, and then one for the whole matrix.
  enum Of : std::uint8_t { b, old, result };

  std::uint32_t* words = nullptr;
  Size cols = 0;
  bool with_old = false;

  [[nodiscard]] CHECKMAT_SHARED Size words_for(Size batches) const {
    return ((with_old ? 2 : 1) * (cols + 1) + 2) * batches;
  }

  [[nodiscard]] CHECKMAT_SHARED std::uint32_t* of(Of matrix, Size batch) const {
    return words + words_for(batch) + (matrix == result ? 0 : 2 + matrix * (cols + 1));
  }
};

/// How the norm of a checksum's terms is stored. It needs the range of a sum, but few digits.
template <Element T>
using Norm = std::conditional_t<std::same_as<T, double>, double, BFloat16>;

/// The weight of column j: pseudo-random in ±[1, 2), times a power of two that lifts a small column towards
/// the largest, so that it is protected as well.
template <Real T>
class Weights {
 public:
  /// A column is lifted to this many binades below the largest.
  static constexpr int slack = 3;

  CHECKMAT_SHARED Weights(const Levels& levels, Size batch, Storage input)
      : b_{levels.of(Levels::b, batch)},
        old_{levels.with_old ? levels.of(Levels::old, batch) : nullptr},
        top_b_{static_cast<int>(b_[levels.cols])},
        top_old_{levels.with_old ? static_cast<int>(old_[levels.cols]) : 0},
        most_{input == Storage::f64   ? 900
              : input == Storage::f16 ? 10
                                      : 100} {
    // B·w is stored as B is, and FP16 has no range to spare.
    const int exponent = top_b_ - 128;
    if (input == Storage::f16 && top_b_ > 0 && (exponent < -6 || exponent > 6))
      shift_ = -greatest(least(exponent, 16), -24);
  }

  [[nodiscard]] CHECKMAT_SHARED static T plain(Size col) {
    auto bits = static_cast<std::uint32_t>(col + 1) * 0x9E3779B1U;
    bits = (bits ^ (bits >> 15)) * 0x85EBCA77U;
    bits = (bits ^ (bits >> 13)) * 0xC2B2AE3DU;
    return from_bits<float>((bits & 0x80000000U) | 0x3F800000U | (bits >> 8 & 0x7FFFFFU));
  }

  /// In binades. A column is lifted only as far as it is small in both B and the old C.
  [[nodiscard]] CHECKMAT_SHARED int lift(Size col) const {
    constexpr int empty = 1 << 20;
    const int in_b = static_cast<int>(b_[col]);
    const int in_old = old_ == nullptr ? 0 : static_cast<int>(old_[col]);
    const int deficit = least(in_b == 0 ? empty : top_b_ - in_b, in_old == 0 ? empty : top_old_ - in_old);
    return deficit == empty ? 0 : least(greatest(deficit - slack, 0), most_);
  }

  [[nodiscard]] CHECKMAT_SHARED bool is_plain(Size col) const { return shift_ == 0 && lift(col) == 0; }

  [[nodiscard]] CHECKMAT_SHARED T lifted(Size col, int lift) const {
    constexpr int fraction = sizeof(T) == 8 ? 52 : 23;
    return from_bits<T>(to_bits(plain(col)) + (static_cast<Bits<T>>(lift + shift_) << fraction));
  }

 private:
  const std::uint32_t* b_;
  const std::uint32_t* old_;
  int top_b_;
  int top_old_;
  int most_;
  int shift_ = 0;
};

}  // namespace checkmat::detail
