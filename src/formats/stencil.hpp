#pragma once

#include <vector>

#include <checkmat/formats/csr.hpp>

namespace checkmat::detail {

struct StencilShape {
  int dimensions = 3;
  bool box = false;  ///< every neighbour in the surrounding cube, not only those along an axis
  int unknowns = 1;  ///< at each node, coupled with all those of the node and its neighbours
};

/// A model problem. Each row depends on its number alone, so any range of rows can be built by itself.
class Stencil {
 public:
  /// The grid has `side` nodes along each axis, and at most 2³¹ − 1 unknowns in all.
  Stencil(StencilShape shape, Index side);

  [[nodiscard]] Index rows() const;
  [[nodiscard]] Size nonzeros() const;

  [[nodiscard]] Size row_length(Index row) const;

  /// Writes one row, and gives its length.
  Size fill_row(Index row, Index* columns, double* values) const;

  /// Rows [first, last), with the whole matrix's column numbers.
  [[nodiscard]] CsrMatrix<double> build(Index first, Index last) const;

 private:
  /// A node's place, or a step between nodes. x runs fastest.
  struct Point {
    Index x, y, z;
  };

  template <class Visit>
  void for_each_column(Index row, Visit visit) const;

  Point extent_;
  Index unknowns_;
  std::vector<Point> steps_;  ///< to the node itself and its neighbours, by rising column
};

}  // namespace checkmat::detail
