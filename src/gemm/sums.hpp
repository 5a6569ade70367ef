#pragma once

#include "gemm/code.hpp"

namespace checkmat::detail {

/// The checksums of a product: what was predicted from A and B, and what was found in the result.
///
/// The vendor's library forms the predictions too, so a fault that zeroes, scales, swaps or skips the same
/// rows in every call would leave them in agreement with the result. The last column of `encoded` is
/// therefore zero, and that of `predicted` starts with a canary in each row, which must come back times the
/// call's β.
struct Sums {
  static constexpr double canary_beta = -3;

  [[nodiscard]] CHECKMAT_SHARED static double canary(Size row, Size batch) {
    return static_cast<double>(1 + ((row + batch * 1021) & 0xFFFFF));
  }

  Panels panels{};
  Levels levels{};
  Size pieces = 1;      ///< 2 in 16 bits, where the columns of B·w are followed by what their rounding lost
  Strided encoded{};    ///< B·w
  Strided predicted{};  ///< A·(B·w)
  Strided found{};      ///< (result − β·old)·w
  Strided norms{};

  [[nodiscard]] CHECKMAT_SHARED explicit operator bool() const { return panels.count > 0; }
  [[nodiscard]] CHECKMAT_SHARED Size canary_col() const { return pieces * panels.sums(); }
};

/// Readies the canary, and the predictions to be added to.
struct Prime {
  Strided encoded{};
  Strided predicted{};
  Size batches = 0;
  Size canary_col = 0;

  [[nodiscard]] CHECKMAT_SHARED Size each() const { return predicted.batch_stride + encoded.leading; }
  [[nodiscard]] CHECKMAT_SHARED Size work() const { return each() * batches; }

  CHECKMAT_SHARED void operator()(Size item) const {
    const Size batch = batches == 1 ? 0 : item / each();
    const Size element = item - batch * each();
    if (element < predicted.batch_stride) {
      const Size row = element - canary_col * predicted.leading;
      predicted.set({element, 0, batch}, row < 0 ? 0 : Sums::canary(row, batch));
    } else {
      encoded.set({element - predicted.batch_stride, canary_col, batch}, 0);
    }
  }
};

}  // namespace checkmat::detail
