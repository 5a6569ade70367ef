#pragma once

#include <vector>

#include <checkmat/core/types.hpp>
#include <checkmat/core/view.hpp>

namespace checkmat {

/// Compressed sparse rows in the caller's arrays, counted from 0. Row i is the entries from offsets[i] up to
/// offsets[i + 1]. Its columns may come in any order, and entries of one column add up.
template <Real T, RowOffset Offset, MemorySpace Space>
struct CsrView {
  Index rows = 0;
  Index cols = 0;
  VectorView<const Offset, Space> offsets;  ///< rows + 1 of them
  VectorView<const Index, Space> columns;
  VectorView<const T, Space> values;
};

/// Compressed sparse rows that own their host arrays.
template <Real T>
struct CsrMatrix {
  Index rows = 0;
  Index cols = 0;
  std::vector<Size> offsets{0};
  std::vector<Index> columns;
  std::vector<T> values;

  [[nodiscard]] CsrView<T, Size, Host> view() const { return {rows, cols, offsets, columns, values}; }
};

}  // namespace checkmat
