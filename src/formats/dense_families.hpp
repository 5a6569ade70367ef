#pragma once

// Seeded operands for dense products, chosen for the ways in which they round. An element is a function of
// its place, so that host and device code can each fill any part of a matrix.

#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>

#include <checkmat/check/detail/digest.hpp>

namespace checkmat::detail {

/// z is a standard normal number.
enum class Family : std::uint8_t {
  normal,
  uniform,        ///< in (0, 1)
  lognormal,      ///< e^(2z)
  constant,       ///< 0.1
  scaled_rows,    ///< normal, with the rows of A scaled by e^(6z)
  scaled_inner,   ///< (A·D)(D⁻¹·B) for normal A and B, and D = e^(4z)
  low_rank,       ///< X·Xᵀ with X near rank one
  cancelling,     ///< [P P]·[Q; −Q] for uniform P and Q, which is exactly zero
  sparse,         ///< one element in 100 is normal, and the others are zero
  identity,       ///< A has ones on its diagonal, and B is normal
  scaled_columns  ///< normal, with the columns of B scaled by e^(6z)
};

/// In the order of Family.
inline constexpr std::array<std::string_view, 11> family_names{
    "normal",   "uniform",    "lognormal", "constant", "scaled-rows",   "scaled-inner",
    "low-rank", "cancelling", "sparse",    "identity", "scaled-columns"};

/// The operands A, with `depth` columns, and B, with as many rows.
struct FamilyOperands {
  Family family = Family::normal;
  Size depth = 0;
  std::uint64_t seed = 1;
  double spread = 1;  ///< multiplies the exponents of scales and of lognormal numbers; FP16's range needs 1/6

  [[nodiscard]] CHECKMAT_SHARED double a(Size row, Size l) const { return element(0, row, l); }
  [[nodiscard]] CHECKMAT_SHARED double b(Size l, Size col) const { return element(1, col, l); }

 private:
  [[nodiscard]] CHECKMAT_SHARED double uniform(int stream, Size line, Size l) const {
    const std::uint64_t key = scramble(scramble(seed) + static_cast<std::uint64_t>(line * 16 + stream));
    return (static_cast<double>(scramble(key + static_cast<std::uint64_t>(l)) >> 12) + 0.5) * 0x1p-52;
  }

  [[nodiscard]] CHECKMAT_SHARED double normal(int stream, Size line, Size l) const {
    return std::sqrt(-2 * std::log(uniform(stream, line, l))) *
           std::cos(6.283185307179586 * uniform(stream + 8, line, l));
  }

  /// `line` is the row of A, on side 0, or the column of B, on side 1.
  [[nodiscard]] CHECKMAT_SHARED double element(int side, Size line, Size l) const {
    const Size half = depth / 2;
    switch (family) {
      case Family::uniform:
        return uniform(side, line, l);
      case Family::lognormal:
        return std::exp(2 * spread * normal(side, line, l));
      case Family::constant:
        return 0.1;
      case Family::low_rank:
        return normal(2, line, 0) * normal(3, 0, l) + 0.01 * normal(0, line, l);
      case Family::cancelling:
        if (l >= 2 * half) return 0;
        return uniform(side, line, l % half) * (side == 1 && l >= half ? -1 : 1);
      default:
        return factor(side, line, l) * normal(side, line, l) +
               (family == Family::identity && side == 0 && line == l ? 1 : 0);
    }
  }

  /// What the families that start from a normal number multiply it by.
  [[nodiscard]] CHECKMAT_SHARED double factor(int side, Size line, Size l) const {
    if (family == (side == 0 ? Family::scaled_rows : Family::scaled_columns))
      return std::exp(6 * spread * normal(2, line, 0));
    if (family == Family::scaled_inner) return std::exp((side == 0 ? 4 : -4) * spread * normal(2, 0, l));
    if (family == Family::sparse) return uniform(4 + side, line, l) < 0.01 ? 1 : 0;
    return family == Family::identity && side == 0 ? 0 : 1;
  }
};

}  // namespace checkmat::detail
