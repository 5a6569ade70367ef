#pragma once

#include <string_view>
#include <vector>

#include <mpi.h>

#include <checkmat/formats/csr.hpp>

namespace checkmat::mpi {

/// One rank's rows of a square matrix, in host arrays, as in a CsrView. The columns are those of the whole
/// matrix. Rank 0 has the first rows, rank 1 the next, and so on; a rank may have none.
template <Real T>
struct CsrRowsView {
  Index rows = 0;
  HostView<const Size> offsets;  ///< rows + 1 of them, from 0
  HostView<const Size> columns;
  HostView<const T> values;
};

/// Such rows that own their arrays.
template <Real T>
struct CsrRows {
  Index rows = 0;
  std::vector<Size> offsets{0};
  std::vector<Size> columns;
  std::vector<T> values;

  [[nodiscard]] CsrRowsView<T> view() const { return {rows, offsets, columns, values}; }
};

/// Collective. This rank's even share of a matrix that every rank has whole. Throws InvalidArgument unless it
/// is square.
template <Real T>
[[nodiscard]] CsrRows<T> own_rows(MPI_Comm communicator, const CsrMatrix<T>& matrix);

/// Collective. The same share of checkmat::model_problem(spec), built without the rest. Throws as that does,
/// and InvalidArgument for rmat, whose rows cannot be built alone.
[[nodiscard]] CsrRows<double> model_problem(MPI_Comm communicator, std::string_view spec);

}  // namespace checkmat::mpi
