#pragma once

// cuSPARSE's sliced ELL, converted on the host.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include <checkmat/backend/transfer.hpp>
#include <checkmat/formats/csr.hpp>

namespace checkmat::bench {

/// Entry k of row i is at offsets[i / slice_rows] + k·slice_rows + i % slice_rows. Each slice, the last too,
/// is padded to `slice_rows` rows of its longest row's length, with the column −1 and the value 0.
template <Real T, MemorySpace Space>
struct SlicedEll {
  Index rows = 0;
  Index cols = 0;
  Size nonzeros = 0;
  Size slice_rows = 0;
  Buffer<std::int32_t, Space> offsets;
  Buffer<Index, Space> columns;
  Buffer<T, Space> values;

  [[nodiscard]] std::size_t bytes() const {
    return offsets.size_bytes() + columns.size_bytes() + values.size_bytes();
  }
};

[[nodiscard]] inline std::vector<Size> slice_offsets(const CsrMatrix<double>& a, Size slice_rows) {
  const Size slices = (a.rows + slice_rows - 1) / slice_rows;
  std::vector<Size> offsets(static_cast<std::size_t>(slices + 1));
  const Size* const starts = a.offsets.data();
#pragma omp parallel for
  for (Size slice = 0; slice < slices; ++slice) {
    Size width = 0;
    for (Size i = slice * slice_rows; i < std::min<Size>((slice + 1) * slice_rows, a.rows); ++i) {
      width = std::max(width, starts[i + 1] - starts[i]);
    }
    offsets[static_cast<std::size_t>(slice + 1)] = width * slice_rows;
  }
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  return offsets;
}

/// Writes slices [first, last) to the start of the two arrays.
template <Real T>
void fill_slices(const CsrMatrix<double>& a, Size slice_rows, const Size* offsets, Size first, Size last,
                 Index* columns, T* values) {
  const CsrView<double, Size, Host> from = a.view();
#pragma omp parallel for
  for (Size i = first * slice_rows; i < last * slice_rows; ++i) {
    const Size slice = i / slice_rows;
    const Size end = from.offsets.data()[std::min<Size>(i + 1, a.rows)];
    Size k = from.offsets.data()[std::min<Size>(i, a.rows)];
    for (Size at = offsets[slice] + i % slice_rows; at < offsets[slice + 1]; at += slice_rows, ++k) {
      columns[at - offsets[first]] = k < end ? from.columns.data()[k] : -1;
      values[at - offsets[first]] = k < end ? static_cast<T>(from.values.data()[k]) : T{0};
    }
  }
}

/// Nothing if the padded matrix would have over three times the nonzeros, or outgrow 32-bit offsets. It goes
/// to the context in pieces, because faulting in a whole host copy takes longer than converting it.
template <Real T, Backend B>
[[nodiscard]] std::optional<SlicedEll<T, typename B::Space>> to_sliced_ell(const B& context,
                                                                           const CsrMatrix<double>& a,
                                                                           Size slice_rows) {
  using Space = typename B::Space;
  const std::vector<Size> slices = slice_offsets(a, slice_rows);
  const Size stored = slices.back();
  if (stored > 3 * a.offsets.back() || stored > std::numeric_limits<std::int32_t>::max()) return std::nullopt;
  SlicedEll<T, Space> ell{.rows = a.rows,
                          .cols = a.cols,
                          .nonzeros = a.offsets.back(),
                          .slice_rows = slice_rows,
                          .offsets = upload(context, std::vector<std::int32_t>(slices.begin(), slices.end())),
                          .columns = allocate<Index>(context, stored),
                          .values = allocate<T>(context, stored)};

  constexpr Size piece = Size{1} << 22;
  const Size* const offsets = slices.data();
  const Size count = std::ssize(slices) - 1;
  std::vector<Index> columns;
  std::vector<T> values;
  for (Size first = 0, last = 0; first < count; first = last) {
    last = std::lower_bound(offsets + first, offsets + count, offsets[first] + piece) - offsets;
    const Size size = offsets[last] - offsets[first];
    columns.resize(static_cast<std::size_t>(size));
    values.resize(columns.size());
    fill_slices(a, slice_rows, offsets, first, last, columns.data(), values.data());
    checkmat::copy(context, columns, VectorView<Index, Space>{ell.columns.data() + offsets[first], size});
    checkmat::copy(context, values, VectorView<T, Space>{ell.values.data() + offsets[first], size});
  }
  return ell;
}

}  // namespace checkmat::bench
