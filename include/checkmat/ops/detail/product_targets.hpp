#pragma once

// What a sparse product offers to the injector.

#include <cstdint>
#include <vector>

#include <checkmat/check/strike_draw.hpp>
#include <checkmat/ops/detail/stored_matrix.hpp>

namespace checkmat::detail {

/// The row where a share of the stored entries is reached, so that compute faults fall in proportion to
/// flops. In HYB the slice is found so, and the row in it is even.
template <Backend B, Real T>
[[nodiscard]] Size row_at_share(StoredMatrix<B, T>& matrix, double share) {
  const SparseLayout<T>& a = matrix.layout();
  const auto work_before = [&](Size i) -> Size {
    const auto& crew = matrix.crew();
    const Size main = fetch_offset(crew, a, i);
    return a.has_overflow() ? main + crew.fetch(a.overflow_offsets + i) - a.main_entries : main;
  };
  const auto entry = static_cast<Size>(share * static_cast<double>(a.entries));
  const Size group = a.format == Format::csr ? 1 : a.slice_rows();
  Size first = 0;
  for (Size end = divide_up(a.rows, group); end - first > 1;) {
    const Size middle = (first + end) / 2;
    (work_before(middle) <= entry ? first : end) = middle;
  }
  return first * group + entry % least(group, a.rows - first * group);
}

template <Backend B, Real T>
[[nodiscard]] std::vector<Target> product_targets(StoredMatrix<B, T>& matrix) {
  const EncodedMatrix<T>& encoded = matrix.encoded();
  const SparseLayout<T>& a = encoded.layout;
  const auto nonzeros = static_cast<double>(matrix.nonzeros());
  const auto row_at = [&matrix](double share) { return row_at_share(matrix, share); };
  std::vector<Target> targets{{.site = Site::compute,
                               .hook = Hook::row_sum,
                               .length = a.rows,
                               .weight = nonzeros,
                               .element_at = row_at},
                              {.site = Site::compute,
                               .hook = Hook::operand,
                               .length = a.rows,
                               .weight = nonzeros,
                               .element_at = row_at},
                              {.site = Site::output, .hook = Hook::output, .length = a.rows},
                              {.site = Site::checksum, .hook = Hook::checksum, .length = 2},
                              memory_target(Site::checksum, encoded.column_sums, a.cols),
                              memory_target(Site::checksum, encoded.digest, 1),
                              memory_target(Site::checksum, encoded.parity.xors(), 2 * encoded.parity.width)};
  if (encoded.borrowed) return targets;

  const Size offsets = (a.format == Format::csr ? a.rows : a.slices()) + 1;
  targets.push_back(memory_target(Site::matrix_value, a.values, a.entries));
  targets.push_back(memory_target(Site::matrix_index, a.columns, a.entries));
  targets.push_back(
      a.wide_offsets
          ? memory_target(Site::matrix_index, static_cast<const Size*>(a.offsets), offsets)
          : memory_target(Site::matrix_index, static_cast<const std::int32_t*>(a.offsets), offsets));
  if (a.has_overflow()) {
    targets.push_back(memory_target(Site::matrix_index, a.overflow_offsets, offsets));
    targets.push_back(memory_target(Site::matrix_index, a.overflow_rows, a.entries - a.main_entries));
  }
  return targets;
}

}  // namespace checkmat::detail
