#include "stencil.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "memory.hpp"

namespace checkmat::detail {
namespace {

/// |a_ij| for i ≠ j: 1 ± 0.1%, from the first output of SplitMix64 seeded with the ordered pair.
double coupling(Index i, Index j) {
  std::uint64_t z = static_cast<std::uint64_t>(std::min(i, j)) << 32U;
  z += static_cast<std::uint64_t>(std::max(i, j)) + 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  z ^= z >> 31U;
  const double u = static_cast<double>(z >> 11U) * 0x1p-52 - 1;  // exact, in [−1, 1)
  return 1 + 1e-3 * u;
}

bool inside(Index coordinate, Index extent) { return coordinate >= 0 && coordinate < extent; }

}  // namespace

Stencil::Stencil(StencilShape shape, Index side)
    : extent_{.x = side, .y = side, .z = shape.dimensions == 3 ? side : 1}, unknowns_{shape.unknowns} {
  const Index depth = shape.dimensions == 3 ? 1 : 0;
  for (Index z = -depth; z <= depth; ++z) {
    for (Index y = -1; y <= 1; ++y) {
      for (Index x = -1; x <= 1; ++x) {
        if (shape.box || std::abs(x) + std::abs(y) + std::abs(z) <= 1)
          steps_.push_back({.x = x, .y = y, .z = z});
      }
    }
  }
}

Index Stencil::rows() const { return extent_.x * extent_.y * extent_.z * unknowns_; }

Size Stencil::nonzeros() const {
  Size node_pairs = 0;
  for (const auto& [x, y, z] : steps_) {
    node_pairs += Size{extent_.x - std::abs(x)} * (extent_.y - std::abs(y)) * (extent_.z - std::abs(z));
  }
  return node_pairs * unknowns_ * unknowns_;
}

template <class Visit>
void Stencil::for_each_column(Index row, Visit visit) const {
  const Index node = row / unknowns_;
  const Point at{.x = node % extent_.x, .y = node / extent_.x % extent_.y, .z = node / extent_.x / extent_.y};
  for (const auto& [x, y, z] : steps_) {
    if (!inside(at.x + x, extent_.x) || !inside(at.y + y, extent_.y) || !inside(at.z + z, extent_.z))
      continue;
    const Index neighbour = node + (x + extent_.x * (y + extent_.y * z));
    for (Index unknown = 0; unknown < unknowns_; ++unknown) visit(neighbour * unknowns_ + unknown);
  }
}

void Stencil::fill_row(Index row, Index* columns, double* values) const {
  Size length = 0;
  Size diagonal = 0;
  double magnitudes = 0;
  for_each_column(row, [&](Index column) {
    if (column == row) {
      diagonal = length;
    } else {
      values[length] = -coupling(row, column);
      magnitudes -= values[length];
    }
    columns[length++] = column;
  });
  const Size removed_by_boundary = std::ssize(steps_) * unknowns_ - length;
  values[diagonal] = magnitudes + static_cast<double>(removed_by_boundary);
}

CsrMatrix<double> Stencil::build(Index first, Index last) const {
  CsrMatrix<double> matrix;
  matrix.rows = last - first;
  matrix.cols = rows();
  resize_large(matrix.offsets, Size{matrix.rows} + 1);
  Size* const offsets = matrix.offsets.data();

#pragma omp parallel for schedule(static)
  for (Index i = 0; i < matrix.rows; ++i) {
    Size length = 0;
    for_each_column(first + i, [&](Index /*column*/) { ++length; });
    offsets[i + 1] = length;
  }
  std::partial_sum(matrix.offsets.begin(), matrix.offsets.end(), matrix.offsets.begin());

  resize_large(matrix.columns, matrix.offsets.back());
  resize_large(matrix.values, matrix.offsets.back());
#pragma omp parallel for schedule(static)
  for (Index i = 0; i < matrix.rows; ++i) {
    fill_row(first + i, matrix.columns.data() + offsets[i], matrix.values.data() + offsets[i]);
  }
  return matrix;
}

}  // namespace checkmat::detail
