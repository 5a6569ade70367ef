#pragma once

#include <cmath>
#include <vector>

#include <checkmat/core/types.hpp>

#include "console.hpp"

namespace checkmat::cli {

/// The figures by which two copies of a matrix can be compared. A long double holds any double's square.
template <Real T>
[[nodiscard]] Json figures(Index rows, Index cols, const std::vector<T>& values) {
  Size nonzeros = 0;
  long double sum = 0;
  long double squares = 0;
  for (const long double value : values) {
    nonzeros += value != 0 ? 1 : 0;
    sum += value;
    squares += value * value;
  }
  return {{"rows", rows},
          {"cols", cols},
          {"nonzeros", nonzeros},
          {"sum", static_cast<double>(sum)},
          {"frobenius", static_cast<double>(std::sqrt(squares))}};
}

}  // namespace checkmat::cli
