#pragma once

#include <span>
#include <vector>

#include <checkmat/solvers/cholesky_options.hpp>

namespace checkmat::detail {

/// The pattern of A + Aᵀ + I in the caller's numbering, with ascending columns and none twice in a row.
struct Pattern {
  Index rows = 0;
  Size values = 0;  ///< as many as the caller has
  std::vector<Index> offsets;
  std::vector<Index> columns;

  /// For each entry, the first of the caller's values that add up to it, or −1. If one triangle is stored,
  /// an entry and its mirror image have the same.
  std::vector<Index> sources;

  std::vector<Index> mirrors;  ///< the source of each entry's mirror image; empty if one triangle is stored
  std::vector<Index> next;     ///< for each value, the next one of its entry or −1; empty if none has any

  [[nodiscard]] std::span<const Index> row(Index i) const {
    return {columns.data() + offsets[i], columns.data() + offsets[i + 1]};
  }
};

/// Validates the caller's n × n CSR pattern; `offsets` has n + 1 elements. Throws InvalidArgument, naming the
/// first bad row, for offsets or columns out of range, an entry in the wrong triangle, or a result of more
/// than 2³¹ − 1 entries.
[[nodiscard]] Pattern make_pattern(std::span<const Size> offsets, std::span<const Index> columns,
                                   Triangle triangle, int threads);

}  // namespace checkmat::detail
