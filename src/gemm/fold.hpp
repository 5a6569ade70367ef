#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "gemm/code.hpp"
#include "gemm/copy.hpp"
#include "gemm/sums.hpp"

namespace checkmat::detail {

/// Brings numbers whose squares underflow into range, and its inverse those whose squares overflow.
template <Real S>
inline constexpr S far_scale = static_cast<S>(sizeof(S) == 8 ? 0x1p600 : 0x1p90);

/// Folds each row of a matrix X into one sum Σ wⱼxⱼ for each group, in one pass over X.
///
/// The lifts of the weights depend on all of B and the old C. So a first pass over each measures its levels
/// and assumes that nothing is lifted, and a second does again only those groups where that was wrong.
struct Fold {
  Strided x{};
  Size rows = 0;
  Size batches = 0;
  Panels panels{};
  Levels levels{};
  Levels::Of matrix = Levels::b;  ///< what X is
  bool measures = false;          ///< this is a first pass
  Storage input = Storage::f64;   ///< of A and B
  double beta = 0;
  Strided sums{};                             ///< for B in 16 bits, followed by what their rounding lost
  Strided norms{};                            ///< ‖(wⱼxⱼ)‖₂, unless X is B
  Strided copy{};                             ///< if set, gets X, as CopyMatrix would give it
  Digest* digest = nullptr;                   ///< of that copy
  std::uint32_t overflow_word = 0xFFFFFFFFU;  ///< an element of this size_word() spoils its checksum

  Prime prime{};  ///< a small job that the same launch does

  [[nodiscard]] CHECKMAT_SHARED bool repeats() const { return !measures && matrix != Levels::result; }

  template <Real T>
  [[nodiscard]] CHECKMAT_SHARED Weights<T> weights(Size batch) const {
    return {levels, batch, input};
  }

  /// Stores one checksum, whose number within its row is `place.col`. That of the result has β times that of
  /// the old C taken away.
  template <Element T>
  CHECKMAT_SHARED void finish(Place place, Scalar<T> sum, Scalar<T> norm) const {
    using S = Scalar<T>;
    if (matrix == Levels::b) {
      const T high{sum};
      *sums.at<T>(place) = high;
      if constexpr (!Real<T>)
        *sums.at<T>({place.row, place.col + panels.sums(), place.batch}) = T{sum - static_cast<S>(high)};
      return;
    }
    if (matrix == Levels::result && beta != 0) {
      sum -= static_cast<S>(beta) * *sums.at<S>(place);
      norm = greatest(norm, std::fabs(static_cast<S>(beta)) * static_cast<S>(*norms.at<Norm<T>>(place)));
    }
    *sums.at<S>(place) = sum;
    *norms.at<Norm<T>>(place) = Norm<T>{norm};
  }

  /// What the terms of a checksum must be multiplied by for their squares to stay in range, given their plain
  /// sums.
  template <Real S>
  [[nodiscard]] CHECKMAT_SHARED S scale_for(S sum, S squares) const {
    if (matrix == Levels::b || !is_finite(sum)) return 1;
    if (!is_finite(squares)) return 1 / far_scale<S>;
    return squares < std::numeric_limits<S>::min() / unit_roundoff<S> && sum != 0 ? far_scale<S> : 1;
  }
};

}  // namespace checkmat::detail
