#include <utility>

#include "build_rows.hpp"
#include "irregular.hpp"
#include "node_shuffle.hpp"

namespace checkmat::detail {

CsrMatrix<double> shuffled_matrix(const Stencil& stencil, RowRange rows) {
  const NodeShuffle shuffle{stencil.rows()};
  const auto length = [&](Index row) { return stencil.row_length(shuffle.image(row)); };
  const auto fill = [&](Index row, Index* columns, double* values) {
    const Size count = stencil.fill_row(shuffle.image(row), columns, values);
    for (Size k = 0; k < count; ++k) columns[k] = shuffle.preimage(columns[k]);
    for (Size k = 1; k < count; ++k) {
      for (Size at = k; at > 0 && columns[at - 1] > columns[at]; --at) {
        std::swap(columns[at - 1], columns[at]);
        std::swap(values[at - 1], values[at]);
      }
    }
  };
  return build_range(rows, stencil.rows(), length, fill);
}

}  // namespace checkmat::detail
