#pragma once

#include <vector>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// A dense matrix that owns its host array, column by column: element (i, j) is values[i + j · rows].
template <Real T>
struct DenseMatrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<T> values;
};

}  // namespace checkmat
