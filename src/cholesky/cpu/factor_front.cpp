#include "cholesky/cpu/factor_front.hpp"

#include <algorithm>
#include <cstdint>

#include "backend/wide.hpp"
#include "cholesky/cpu/columns.hpp"
#include "cholesky/cpu/dense.hpp"

namespace checkmat::detail {
namespace {

template <Real T>
DenseFront<T> dense_front(const Factoring<T>& data, Index number) {
  const Front& shape = data.tables.fronts[number];
  return {shape, data.store + shape.panel, shape.below > 0 ? data.store + data.updates[number] : nullptr};
}

template <Real T>
void clear(const DenseFront<T>& front) {
  const Front& shape = front.shape;
  for (Index j = 0; j < shape.pivots; ++j)
    std::fill(front.panel_column(j) + j - j % column_group, front.panel_column(j + 1), T{0});
  for (Index j = 0; j < shape.below; ++j)
    std::fill(front.update_column(j) + j - j % column_group, front.update_column(j) + shape.below, T{0});
}

/// Adds a child's update, whose row r is the panel's stored row places[r].
template <Real T>
void extend_add(const DenseFront<T>& front, const DenseFront<T>& child, const Index* places) {
  const Index rows = child.shape.below;
  const Index first_below = front.shape.padded(front.shape.pivots);
  for (Index j = 0; j < rows; ++j) {
    const bool in_panel = places[j] < first_below;
    T* const target = in_panel ? front.panel_column(places[j]) : front.update_column(places[j] - first_below);
    const Size shift = in_panel ? 0 : first_below;
    const T* const source = child.update_column(j);
#pragma GCC unroll 4
    for (Index i = j; i < rows; ++i) target[places[i] - shift] += source[i];
  }
}

/// The matrix's entries come last, so that the small shares of many children are not rounded against them.
template <Real T>
void assemble(const Factoring<T>& data, const DenseFront<T>& front, Index* places) {
  const Front& shape = front.shape;
  const FrontTables& tables = data.tables;
  clear(front);
  for (Index c = 0; c < shape.children; ++c) {
    for_each_row_of_child(tables, shape, c, [&](Index r, Index i) { places[r] = shape.stored_row(i); });
    extend_add(front, dense_front(data, shape.first_child + c), places);
  }
  const Index end = tables.tile_entries[shape.tiles + shape.panel_tiles()];
  for (Index k = tables.tile_entries[shape.tiles]; k < end; ++k) {
    const FrontEntry& entry = tables.entries[k];
    front(entry.row, entry.col) += data.entry(shape, entry);
  }
}

/// Returns the first row with a bad pivot or update, or −1.
template <Real T>
Index eliminate(const Factoring<T>& data, Index number, const DenseFront<T>& front, bool with_blas) {
  const Index pivots = front.shape.pivots;
  const Index rows = front.shape.rows();
  data.strikes.hit(Hook::row_sum, number, {0, rows, 0, pivots}, 0, 1, front);
  if (const Index bad = with_blas ? eliminate_by_blas(front) : eliminate_by_loops(front); bad >= 0)
    return bad;
  data.strikes.hit(Hook::row_sum, number, {pivots, rows, pivots, rows}, 0, 1, front);
  data.strikes.hit(Hook::output, number, {0, rows, 0, rows}, 0, 1, front);
  for (Index j = 0; j < pivots; ++j) data.note_diagonal(front.shape.first + j, front(j, j));
  for (Index i = pivots; i < rows; ++i) {
    if (!is_good_update(front(i, i))) return i;
  }
  return -1;
}

/// The record of a finished front; front_check.hpp has the equation.
template <Real T>
CHECKMAT_WIDE FrontRecord sum_up(const Factoring<T>& data, const DenseFront<T>& front, double* weights) {
  const Front shape = front.shape;
  for (Index i = 0; i < shape.rows(); ++i) weights[i] = front_weight(data.tables.row(shape, i));
  const double* const weights_below = weights + shape.pivots;

  FrontRecord record;
  CompensatedSum update;
  for (Index j = 0; j < shape.below; ++j) {
    const T* const column = front.update_column(j);
    const double under = blocked_dot(column + j + 1, weights_below + j + 1, shape.below - j - 1);
    update.add(weights_below[j], 2 * under + weights_below[j] * static_cast<double>(column[j]));
  }
  record.update_sum = update.value();

  CompensatedSum gap = update;
  for (Index j = 0; j < shape.pivots; ++j) {
    const T* const column = front.panel_column(j);
    const double sum = blocked_dot(column + j, weights + j, shape.pivots - j) +
                       blocked_dot(column + shape.padded(shape.pivots), weights_below, shape.below);
    gap.add(sum, sum);
    gap.add(-1, data.predictions[shape.first + j]);
    record.digest += column_digest(shape, j, column);
  }
  for (Index c = 0; c < shape.children; ++c) gap.add(-1, data.records[shape.first_child + c].update_sum);
  record.gap = gap.value();
  return record;
}

}  // namespace

template <Real T>
void factor_front(const Factoring<T>& data, Index number, bool with_blas, std::byte* scratch) {
  const DenseFront<T> front = dense_front(data, number);
  assemble(data, front, reinterpret_cast<Index*>(scratch));
  FrontRecord record;
  if (const Index bad = eliminate(data, number, front, with_blas); bad >= 0) {
    record.bad = ~static_cast<std::uint32_t>(bad);
  } else if (data.checked) {
    record = sum_up(data, front, reinterpret_cast<double*>(scratch));
    record.gap = data.strikes.hit_gap(number, record.gap);
  }
  data.records[number] = record;
}

template void factor_front(const Factoring<float>&, Index, bool, std::byte*);
template void factor_front(const Factoring<double>&, Index, bool, std::byte*);

}  // namespace checkmat::detail
