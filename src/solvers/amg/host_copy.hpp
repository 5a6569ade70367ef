#pragma once

// What multigrid does on the host before and after its coarsening.

#include <optional>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/formats/csr.hpp>
#include <checkmat/formats/detail/sparse_layout.hpp>

namespace checkmat::detail {

struct HostCopy {
  CsrMatrix<double> matrix;
  Digest content = 0;  ///< the sum of entry_digest()
  bool finite = true;
  Size unusable_row = no_row;  ///< the first whose diagonal is not positive
};

/// The rows of a square layout whose arrays are on the host.
template <Real T>
[[nodiscard]] HostCopy unpack(const SparseLayout<T>& a, int threads);

/// The lower triangle, with the diagonal times 1 + `shift`.
[[nodiscard]] CsrMatrix<double> shifted_triangle(const CsrMatrix<double>& a, double shift);

}  // namespace checkmat::detail
