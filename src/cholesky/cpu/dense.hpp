#pragma once

// The elimination of an assembled front, by the vendor's BLAS or by our own loops.

#include "cholesky/front.hpp"

namespace checkmat::detail {

/// A front and its elements.
template <Real T>
struct DenseFront {
  Front shape;
  T* panel = nullptr;
  T* update = nullptr;

  [[nodiscard]] T* panel_column(Index j) const { return panel + j * shape.leading(); }

  /// Column j of the update, indexed by the update's rows.
  [[nodiscard]] T* update_column(Index j) const { return update + shape.update_column(j); }

  /// Element (i, j) of the front, i ≥ j.
  [[nodiscard]] T& operator()(Index i, Index j) const {
    return j < shape.pivots ? panel_column(j)[shape.stored_row(i)]
                            : update_column(j - shape.pivots)[i - shape.pivots];
  }
};

/// Our own loops take columns in groups of so many. They work on the panel's padding, and on a group's
/// elements above the diagonal, which must therefore have been set in the panel.
inline constexpr Index column_group = 4;

/// These turn the panel into L and set the update to minus the product of its lower rows. They return −1, or
/// the first bad pivot p; then only rows 0 … p of the columns before p are L's.
template <Real T>
[[nodiscard]] Index eliminate_by_loops(const DenseFront<T>& front);

template <Real T>
[[nodiscard]] Index eliminate_by_blas(const DenseFront<T>& front);

}  // namespace checkmat::detail
