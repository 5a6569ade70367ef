#include "stencil.hpp"

#include <cstdlib>

#include "build_rows.hpp"
#include "model_hash.hpp"

namespace checkmat::detail {
namespace {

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

Size Stencil::row_length(Index row) const {
  Size length = 0;
  for_each_column(row, [&](Index /*column*/) { ++length; });
  return length;
}

Size Stencil::fill_row(Index row, Index* columns, double* values) const {
  Size length = 0;
  Size diagonal = 0;
  double magnitudes = 0;
  for_each_column(row, [&](Index column) {
    if (column == row) {
      diagonal = length;
    } else {
      values[length] = -model_coupling(row, column);
      magnitudes -= values[length];
    }
    columns[length++] = column;
  });
  const Size removed_by_boundary = std::ssize(steps_) * unknowns_ - length;
  values[diagonal] = magnitudes + static_cast<double>(removed_by_boundary);
  return length;
}

CsrMatrix<double> Stencil::build(Index first, Index last) const {
  return build_range(
      {first, last}, rows(), [&](Index row) { return row_length(row); },
      [&](Index row, Index* columns, double* values) { fill_row(row, columns, values); });
}

}  // namespace checkmat::detail
