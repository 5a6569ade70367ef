#pragma once

#include <vector>

#include <checkmat/core/types.hpp>
#include <checkmat/formats/csr.hpp>

namespace checkmat {

/// Rounds every value to the nearest T. NaN and Inf pass through, and a value too small for T becomes zero.
/// Throws InvalidArgument, naming the entry (counted from 0), for a finite value that overflows T.
/// Move the argument in to reuse its arrays.
template <Real T>
[[nodiscard]] CsrMatrix<T> convert(CsrMatrix<double> matrix);

/// The same for a vector.
template <Real T>
[[nodiscard]] std::vector<T> convert(std::vector<double> vector);

}  // namespace checkmat
