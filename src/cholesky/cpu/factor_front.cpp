#include "cholesky/cpu/factor_front.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "backend/wide.hpp"
#include "cholesky/cpu/columns.hpp"
#include "cholesky/cpu/dense.hpp"

namespace checkmat::detail {
namespace {

/// The work on one front. It goes by tiles of columns, and the children's shares of the update are added
/// after the panel's product, so that our own loops bring each element into the cache once.
template <Real T>
class FrontWork {
 public:
  FrontWork(const Factoring<T>& data, Index number, std::byte* scratch)
      : data_{data},
        number_{number},
        shape_{data.tables.fronts[number]},
        front_{dense_front(number)},
        weights_{reinterpret_cast<double*>(scratch)},
        places_{reinterpret_cast<Index*>(weights_ + shape_.rows())} {}

  FrontRecord run(bool with_blas) {
    const FrontWindow panel{0, shape_.rows(), 0, shape_.pivots};
    for (Index t = 0; t < shape_.pivot_tiles(); ++t) assemble_panel(t);
    strike(Hook::row_sum, panel);
    if (const Index bad = with_blas ? eliminate_by_blas(front_) : eliminate_by_loops(front_); bad >= 0)
      return stopped_at(bad);
    strike(Hook::output, panel);
    for (Index j = 0; j < shape_.pivots; ++j) data_.note_diagonal(shape_.first + j, front_(j, j));

    for (Index i = 0; data_.checked && i < shape_.rows(); ++i)
      weights_[i] = front_weight(data_.tables.row(shape_, i));
    CompensatedSum update_sum;
    for (Index t = shape_.pivot_tiles(); t < shape_.row_tiles(); ++t) {
      const Index left = shape_.tile_start(t);
      const Index right = left + shape_.tile_height(t);
      add_children(t);
      for (const Hook hook : {Hook::row_sum, Hook::output}) strike(hook, {left, shape_.rows(), left, right});
      for (Index j = left; j < right; ++j) {
        if (!is_good_update(front_(j, j))) return stopped_at(j);
      }
      if (data_.checked) sum_update(left, right, update_sum);
    }
    return data_.checked ? balance(update_sum) : FrontRecord{};
  }

 private:
  static FrontRecord stopped_at(Index row) { return {.bad = ~static_cast<std::uint32_t>(row)}; }

  [[nodiscard]] DenseFront<T> dense_front(Index number) const {
    const Front& shape = data_.tables.fronts[number];
    return {shape, data_.store + shape.panel, data_.store + (shape.below > 0 ? data_.updates[number] : 0)};
  }

  void strike(Hook hook, FrontWindow window) const { data_.strikes.hit(hook, number_, window, 0, 1, front_); }

  /// The matrix's entries come last, so that the small shares of many children are not rounded against them.
  void assemble_panel(Index t) {
    const Index left = shape_.tile_start(t);
    for (Index j = left; j < left + shape_.tile_height(t); ++j)
      std::fill(front_.panel_column(j) + j - j % column_group, front_.panel_column(j + 1), T{0});
    add_children(t);
    const Index* const starts = data_.tables.tile_entries + shape_.tiles;
    for (Index k = starts[shape_.tile_number(t, t)]; k < starts[shape_.tile_number(t + 1, t + 1)]; ++k) {
      const FrontEntry& entry = data_.tables.entries[k];
      front_(entry.row, entry.col) += data_.entry(shape_, entry);
    }
  }

  /// Adds what the children's updates hold of the columns of tile t.
  void add_children(Index t) {
    const bool in_panel = t < shape_.pivot_tiles();
    for (Index c = 0; c < shape_.children; ++c) {
      const Cut& cut = cuts_of_child(data_.tables, shape_, c)[t];
      if (cut.mask == 0) continue;
      for_each_row_of_child(data_.tables, shape_, c, t, [&](Index r, Index i) {
        places_[r] = in_panel ? shape_.stored_row(i) : i - shape_.pivots;
      });
      const DenseFront<T> child = dense_front(shape_.first_child + c);
      for (Index j = cut.first; j < cut.first + std::popcount(cut.mask); ++j) {
        T* const target = in_panel ? front_.panel_column(places_[j]) : front_.update_column(places_[j]);
        const T* const source = child.update_column(j);
#pragma GCC unroll 4
        for (Index i = j; i < child.shape.below; ++i) target[places_[i]] += source[i];
      }
    }
  }

  /// Adds the share of the front's columns [left, right) to wᵀ·update·w.
  CHECKMAT_WIDE void sum_update(Index left, Index right, CompensatedSum& sum) const {
    for (Index j = left; j < right; ++j) {
      const T* const diagonal = &front_(j, j);
      const double under = blocked_dot(diagonal + 1, weights_ + j + 1, shape_.rows() - j - 1);
      sum.add(weights_[j], 2 * under + weights_[j] * static_cast<double>(*diagonal));
    }
  }

  /// Sums the panel, and closes the equation of front_check.hpp.
  [[nodiscard]] CHECKMAT_WIDE FrontRecord balance(const CompensatedSum& update_sum) const {
    const Index pivots = shape_.pivots;
    CompensatedSum gap = update_sum;
    Digest digest = 0;
    for (Index j = 0; j < pivots; ++j) {
      const T* const column = front_.panel_column(j);
      const double sum = blocked_dot(column + j, weights_ + j, pivots - j) +
                         blocked_dot(column + shape_.padded(pivots), weights_ + pivots, shape_.below);
      gap.add(sum, sum);
      gap.add(-1, data_.predictions[shape_.first + j]);
      digest += column_digest(shape_, j, column);
    }
    for (Index c = 0; c < shape_.children; ++c) gap.add(-1, data_.records[shape_.first_child + c].update_sum);
    return {.update_sum = update_sum.value(),
            .gap = data_.strikes.hit_gap(number_, gap.value()),
            .digest = digest};
  }

  const Factoring<T>& data_;
  Index number_;
  Front shape_;
  DenseFront<T> front_;
  double* weights_;  ///< of the front's rows
  Index* places_;    ///< where a child's rows lie in a column of the panel, or of the update
};

}  // namespace

template <Real T>
void factor_front(const Factoring<T>& data, Index number, bool with_blas, std::byte* scratch) {
  data.records[number] = FrontWork<T>{data, number, scratch}.run(with_blas);
}

template void factor_front(const Factoring<float>&, Index, bool, std::byte*);
template void factor_front(const Factoring<double>&, Index, bool, std::byte*);

}  // namespace checkmat::detail
