#include <utility>

#include <checkmat/distributed/mpi/rows.hpp>
#include <checkmat/distributed/mpi/together.hpp>
#include <checkmat/solvers/detail/diagonal.hpp>

#include "communicator.hpp"
#include "formats/model_part.hpp"

namespace checkmat::mpi {
namespace {

detail::EvenShare share_of(MPI_Comm communicator) {
  return {detail::rank_in(communicator), detail::ranks_in(communicator)};
}

}  // namespace

template <Real T>
CsrRows<T> own_rows(MPI_Comm communicator, const CsrMatrix<T>& matrix) {
  return together(communicator, [&] {
    detail::require_square(matrix.rows, matrix.cols);
    detail::require_size("matrix.offsets", matrix.view().offsets, Size{matrix.rows} + 1);
    detail::require_size("matrix.values", matrix.view().values, std::ssize(matrix.columns));
    const auto [first, last] = share_of(communicator).of(matrix.rows);
    CsrRows<T> rows{
        last - first, {matrix.offsets.begin() + first, matrix.offsets.begin() + last + 1}, {}, {}};
    const Size begin = rows.offsets.front();
    const Size end = rows.offsets.back();
    if (begin < 0 || end < begin || end > std::ssize(matrix.columns))
      throw InvalidArgument{"matrix.offsets", "run backwards or out of range"};
    for (Size& offset : rows.offsets) offset -= begin;
    rows.columns.assign(matrix.columns.begin() + begin, matrix.columns.begin() + end);
    rows.values.assign(matrix.values.begin() + begin, matrix.values.begin() + end);
    return rows;
  });
}

CsrRows<double> model_problem(MPI_Comm communicator, std::string_view spec) {
  return together(communicator, [&] {
    CsrMatrix<double> part = detail::model_part(spec, share_of(communicator));
    return CsrRows<double>{part.rows,
                           std::move(part.offsets),
                           {part.columns.begin(), part.columns.end()},
                           std::move(part.values)};
  });
}

template CsrRows<float> own_rows(MPI_Comm, const CsrMatrix<float>&);
template CsrRows<double> own_rows(MPI_Comm, const CsrMatrix<double>&);

}  // namespace checkmat::mpi
