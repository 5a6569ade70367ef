#pragma once

#include <concepts>
#include <cstdint>

#include <checkmat/formats/detail/sparse_layout.hpp>

namespace checkmat::detail {

/// Calls visit(pointer, length) for each array of a layout's tails.
template <Real T>
void for_each_tail_table(SparseLayout<T>& a, std::invocable<const Index*&, Size> auto&& visit) {
  visit(a.tails.marks, a.tails.count > 0 ? a.slices() : 0);
  visit(a.tails.list, Size{a.tails.count});
  visit(a.tails.pieces, Size{a.tails.bins.all_pieces()});
  visit(a.tails.split, Size{a.tails.split_count});
}

/// The same for all its arrays, the values first.
template <Real T>
void for_each_array(SparseLayout<T>& a, std::invocable<const Index*&, Size> auto&& visit) {
  const bool hyb = a.format == Format::hyb;
  visit(a.ell_values, Size{a.steps} * slice_lanes);
  visit(a.values, a.entries);
  visit(a.columns, a.entries);
  const auto offsets_as = [&]<RowOffset Offset>(Offset) {
    const auto* offsets = static_cast<const Offset*>(a.offsets);
    visit(offsets, hyb ? 0 : Size{a.rows} + 1);
    a.offsets = offsets;
  };
  a.wide_offsets ? offsets_as(Size{}) : offsets_as(std::int32_t{});
  visit(a.ell, hyb ? a.slices() : 0);
  visit(a.bases, Size{a.steps});
  visit(a.deltas, Size{a.sectors} * slice_lanes);
  for_each_tail_table(a, visit);
}

/// The same for those that a plan owns.
template <Real T>
void for_each_owned_array(SparseLayout<T>& a, bool borrowed,
                          std::invocable<const Index*&, Size> auto&& visit) {
  borrowed ? for_each_tail_table(a, visit) : for_each_array(a, visit);
}

}  // namespace checkmat::detail
