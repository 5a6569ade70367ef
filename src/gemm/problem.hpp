#pragma once

#include <cstdint>
#include <string_view>

#include "gemm/strided.hpp"

namespace checkmat::detail {

/// How the vendor's library multiplies. All but the first two sum in FP32 on tensor cores.
enum class Precision : std::uint8_t { f64, f32, tf32, f16, bf16 };

[[nodiscard]] std::string_view to_string(Precision precision);

/// Relates a part of a product, perhaps transposed, to the caller's C. An element's number is
/// i + j · rows + batch · rows · cols there.
struct Numbering {
  Size rows = 0;
  Size cols = 0;
  Place origin{};
  bool transposed = false;

  [[nodiscard]] CHECKMAT_SHARED Place turned(Place place) const {
    return transposed ? Place{place.col, place.row, place.batch} : place;
  }

  [[nodiscard]] CHECKMAT_SHARED Size number(Place local) const {
    const Place place = turned(local);
    return origin.row + place.row + (origin.col + place.col + (origin.batch + place.batch) * cols) * rows;
  }

  /// The place in the caller's C.
  [[nodiscard]] CHECKMAT_SHARED Place place(Size number) const {
    return {number % rows, number / rows % cols, number / rows / cols};
  }

  [[nodiscard]] CHECKMAT_SHARED Place local(Place place) const {
    return turned({place.row - origin.row, place.col - origin.col, place.batch - origin.batch});
  }
};

/// What somebody else's call to the vendor's library may do, and the library's own calls never do.
struct Leeway {
  int partial_sums = 1;      ///< an element may be the sum of so many, each rounded as the result is
  bool flushes = false;      ///< subnormal numbers may count as zero
  bool reads_terms = false;  ///< NaN in A or B may reach the result although α = 0
};

/// result = α·A·B + β·old + bias, for `batches` matrices of m × n.
struct Problem {
  Precision precision = Precision::f64;
  Size m = 0;
  Size n = 0;
  Size k = 0;  ///< 0 if α is
  Size batches = 0;
  double alpha = 1;
  double beta = 0;
  Strided a{};
  Strided b{};
  Strided result{};   ///< what the vendor's library writes: C or, if strict, its FP32 form
  Strided old{};      ///< if β ≠ 0, where the old C survives until the verdict
  Strided rounded{};  ///< if strict, C
  Strided bias{};     ///< only if β ≠ 0, and in no checksum; a bias that is the only addend serves as `old`
  Numbering numbering{};
  Leeway leeway{};

  /// Whether a strict result is rounded into C as it is checked. With β ≠ 0, C is `old` until the verdict.
  [[nodiscard]] CHECKMAT_SHARED bool rounds_early() const { return rounded && beta == 0; }

  [[nodiscard]] CHECKMAT_SHARED bool holds(Place place) const {
    return place.row >= 0 && place.row < m && place.col >= 0 && place.col < n && place.batch >= 0 &&
           place.batch < batches;
  }

  /// Cᵀ = Bᵀ·Aᵀ
  [[nodiscard]] Problem transposed() const {
    Problem turned = *this;
    turned.m = n;
    turned.n = m;
    turned.a = b.transposed();
    turned.b = a.transposed();
    turned.result = result.transposed();
    turned.old = old.transposed();
    turned.rounded = rounded.transposed();
    turned.bias = bias.transposed();
    turned.numbering.transposed = !numbering.transposed;
    return turned;
  }

  /// As BLAS wants it, with a column-major result.
  [[nodiscard]] Problem by_columns() const { return result.by_rows ? transposed() : *this; }

  /// `count` matrices of rows × cols, from `first` on.
  [[nodiscard]] Problem part(Place first, Size rows, Size cols, Size count) const {
    Problem part = *this;
    part.m = rows;
    part.n = cols;
    part.batches = count;
    const auto shift = [](Strided& x, Place place) {
      if (x) x = x.from(place);
    };
    shift(part.a, {first.row, 0, first.batch});
    shift(part.b, {0, first.col, first.batch});
    for (Strided* x : {&part.result, &part.old, &part.rounded, &part.bias}) shift(*x, first);
    part.numbering.origin = numbering.place(numbering.number(first));
    return part;
  }
};

/// The product that a call asks for, with a column-major result. Throws InvalidArgument.
[[nodiscard]] Problem validated(const GemmCall& call);

}  // namespace checkmat::detail
