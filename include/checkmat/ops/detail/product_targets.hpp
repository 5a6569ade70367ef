#pragma once

// What a sparse product offers to the injector.

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <vector>

#include <checkmat/check/detail/strike_draw.hpp>
#include <checkmat/ops/detail/stored_matrix.hpp>

namespace checkmat::detail {

/// The row where a share of the stored entries is reached, so that compute faults fall in proportion to
/// flops. In ELL the slice is found so, and the row in it is even.
template <Backend B, Real T>
[[nodiscard]] Size row_at_share(StoredMatrix<B, T>& matrix, double share) {
  const SparseLayout<T>& a = matrix.layout();
  const auto& crew = matrix.crew();
  const Size in_ell = Size{a.steps} * slice_lanes;
  const auto entry = static_cast<Size>(share * static_cast<double>(in_ell + a.entries));
  if (a.format == Format::csr)
    return last_start(a.rows, entry, [&](Size row) { return fetch_offset(crew, a, row); });
  if (entry >= in_ell && a.tails.count > 0) {
    const auto start = [&](Size t) { return crew.fetch(a.tails.list + t).span.begin; };
    return crew.fetch(a.tails.list + last_start(a.tails.count, entry - in_ell, start)).row;
  }
  const auto start = [&](Size slice) { return crew.fetch(a.ell + slice).first_step; };
  const Size first = last_start(a.slices(), entry / slice_lanes, start) * a.slice_rows();
  return first + entry % least<Size>(a.slice_rows(), a.rows - first);
}

/// Adds the arrays that a plan owns, each with a chance in proportion to its bytes.
template <Real T>
void offer_arrays(std::vector<Target>& targets, const EncodedMatrix<T>& encoded, Site values, Site indices) {
  SparseLayout<T> a = encoded.layout;
  for_each_owned_array(a, encoded.borrowed, [&]<Plain U>(const U*& array, Size length) {
    using Element = std::conditional_t<Word<U>, U, std::uint32_t>;
    const Size bytes = length * Size{sizeof(U)};
    targets.push_back(memory_target(std::same_as<U, T> ? values : indices,
                                    reinterpret_cast<const Element*>(array), bytes / Size{sizeof(Element)}));
    targets.back().weight = static_cast<double>(bytes);
  });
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
  offer_arrays(targets, encoded, Site::matrix_value, Site::matrix_index);
  return targets;
}

}  // namespace checkmat::detail
