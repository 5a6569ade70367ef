#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "gemm/code.hpp"
#include "gemm/copy.hpp"

namespace checkmat::detail {

/// Folds each row of a matrix X into one sum Σ wⱼxⱼ for each group, in one pass over X.
///
/// The lifts of the weights depend on all of B and the old C. So a first pass over each measures its levels and
/// assumes that nothing is lifted, and a second does again only those groups where that was wrong.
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
  Strided sums{};   ///< for B in 16 bits, followed by what their rounding lost
  Strided norms{};  ///< ‖(wⱼxⱼ)‖₂, unless X is B
  Strided copy{};   ///< if set, gets X, as CopyMatrix would give it
  Digest* digest = nullptr;                  ///< of that copy
  std::uint32_t overflow_word = 0xFFFFFFFFU;  ///< an element of this size_word() spoils its checksum

  [[nodiscard]] CHECKMAT_SHARED bool repeats() const { return !measures && matrix != Levels::result; }

  template <Real T>
  [[nodiscard]] CHECKMAT_SHARED Weights<T> weights(Size batch) const {
    return {levels, batch, input};
  }

  /// Stores one checksum, whose number within its row is `place.col`. That of the result has β times that of the
  /// old C taken away.
  template <Element T>
  CHECKMAT_SHARED void finish(Place place, Scalar<T> sum, Scalar<T> squares) const {
    using S = Scalar<T>;
    if (matrix == Levels::b) {
      const T high{sum};
      *sums.at<T>(place) = high;
      if constexpr (!Real<T>)
        *sums.at<T>({place.row, place.col + panels.sums(), place.batch}) = T{sum - static_cast<S>(high)};
      return;
    }
    constexpr S smallest = std::numeric_limits<S>::min() / unit_roundoff<S>;
    const bool out_of_range = squares > std::numeric_limits<S>::max() || (squares < smallest && sum != 0);
    S norm = out_of_range ? scaled_norm<T>(place, squares > 1) : std::sqrt(squares);
    if (matrix == Levels::result && beta != 0) {
      sum -= static_cast<S>(beta) * *sums.at<S>(place);
      norm += std::fabs(static_cast<S>(beta)) * static_cast<S>(*norms.at<Norm<T>>(place));
    }
    *sums.at<S>(place) = sum;
    *norms.at<Norm<T>>(place) = Norm<T>{norm};
  }

 private:
  /// The norm whose plain squares overflowed, or underflowed.
  template <Element T>
  [[nodiscard]] CHECKMAT_SHARED Scalar<T> scaled_norm(Place place, bool huge) const {
    using S = Scalar<T>;
    constexpr auto up = static_cast<S>(sizeof(S) == 8 ? 0x1p600 : 0x1p90);
    const S scale = huge ? 1 / up : up;
    const Weights<S> w = weights<S>(place.batch);
    const Size panel = place.col / Panels::groups;
    S squares = 0;
    CHECKMAT_NO_UNROLL
    for (Size j = panels.begin(panel) + place.col % Panels::groups; j < panels.end(panel); j += Panels::groups) {
      const S term = (measures ? Weights<S>::plain(j) : w.lifted(j, w.lift(j))) *
                     static_cast<S>(*x.at<T>({place.row, j, place.batch})) * scale;
      squares += term * term;
    }
    return std::sqrt(squares) * (huge ? up : 1 / up);
  }
};

}  // namespace checkmat::detail
