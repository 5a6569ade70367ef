// R-MAT (Chakrabarti, Zhan and Faloutsos, 2004). An edge picks a quadrant for each bit of its indices.
// Drawing all rows first, and then each row's columns given its bits, has the same distribution and needs no
// global sort.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "build_rows.hpp"
#include "irregular.hpp"
#include "model_hash.hpp"

namespace checkmat::detail {
namespace {

/// Graph500's quadrants are .57 and .19 above, .19 and .05 below. These are chances of a 1, in 65536ths.
constexpr std::uint64_t row_bit_chance = 15729;       // .19 + .05
constexpr std::uint64_t upper_column_chance = 16384;  // .19 / .76
constexpr std::uint64_t lower_column_chance = 13653;  // .05 / .24

/// Bit b is 1 with the chance `if_set` where `given` has that bit, and `if_clear` elsewhere.
Index draw_rmat_index(std::uint64_t seed, int scale, Index given, std::uint64_t if_clear,
                      std::uint64_t if_set) {
  Index index = 0;
  std::uint64_t hash = 0;
  for (int bit = 0; bit < scale; ++bit, hash >>= 16U) {
    if (bit % 4 == 0) hash = model_hash(seed, bit / 4);
    const std::uint64_t chance = ((given >> bit) & 1) != 0 ? if_set : if_clear;
    index |= static_cast<Index>((hash & 0xffffU) < chance) << bit;
  }
  return index;
}

/// The offsets of the rows, duplicates included.
std::vector<Size> draw_rmat_rows(int scale) {
  const Size rows = Size{1} << scale;
  std::vector<Size> offsets;
  resize_large(offsets, rows + 1);
  Size* const counts = offsets.data() + 1;
#pragma omp parallel for schedule(static)
  for (Size edge = 0; edge < rows * rmat_edges_per_row; ++edge) {
    const Index row = draw_rmat_index(model_hash(1, edge), scale, 0, row_bit_chance, row_bit_chance);
#pragma omp atomic
    ++counts[row];
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

}  // namespace

CsrMatrix<double> rmat_matrix(int scale) {
  const std::vector<Size> edge_offsets = draw_rmat_rows(scale);
  const Size* const first = edge_offsets.data();
  std::vector<Index> edge_columns;
  resize_large(edge_columns, edge_offsets.back());
  Index* const drawn = edge_columns.data();

  // Leaves the row's distinct columns at its front, and −1 in the place of its duplicates.
  const auto draw_columns = [&](Index row) {
    for (Size edge = first[row]; edge < first[row + 1]; ++edge) {
      drawn[edge] =
          draw_rmat_index(model_hash(2, edge), scale, row, upper_column_chance, lower_column_chance);
    }
    Index* const begin = drawn + first[row];
    Index* const end = drawn + first[row + 1];
    std::sort(begin, end);
    Index* const duplicates = std::unique(begin, end);
    std::fill(duplicates, end, -1);
    return duplicates - begin;
  };
  const auto fill = [&](Index row, Index* columns, double* values) {
    for (Size edge = first[row]; edge < first[row + 1] && drawn[edge] >= 0; ++edge) {
      *columns++ = drawn[edge];
      *values++ = uniform_at(row, drawn[edge]);
    }
  };
  const Index rows = Index{1} << scale;
  return build_rows(rows, rows, draw_columns, fill);
}

}  // namespace checkmat::detail
