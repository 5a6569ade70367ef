#pragma once

#include <vector>

#include <checkmat/core/matrix_view.hpp>
#include <checkmat/core/types.hpp>

namespace checkmat {

/// A dense matrix that owns its host array, column by column: element (i, j) is values[i + j · rows].
template <Real T>
struct DenseMatrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<T> values;

  [[nodiscard]] HostMatrixView<T> view() { return {values.data(), rows, cols}; }
  [[nodiscard]] HostMatrixView<const T> view() const { return {values.data(), rows, cols}; }
};

}  // namespace checkmat
