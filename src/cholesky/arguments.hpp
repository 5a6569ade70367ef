#pragma once

// Validates what the caller hands to Cholesky.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <checkmat/ops/detail/csr_source.hpp>
#include <checkmat/solvers/detail/cholesky_plan.hpp>

#include "cholesky/analysis/pattern.hpp"
#include "gemm/footprint.hpp"

namespace checkmat::detail {

template <Plain U, Runtime R>
void require_array(const R& runtime, const char* argument, RawArray array, Size size) {
  require_size(argument, HostView<const U>{static_cast<const U*>(array.data), array.size}, size);
  if (!array.on_host && size > 0) runtime.require_reachable(argument, array.data);
}

/// An array where it is or, if that is on a device, downloaded into `room`.
template <Plain U, Runtime R>
[[nodiscard]] std::span<const U> on_host(const R& runtime, const char* argument, RawArray array, Size size,
                                         std::vector<U>& room) {
  require_array<U>(runtime, argument, array, size);
  const auto length = static_cast<std::size_t>(size);
  if (array.on_host || size == 0) return {static_cast<const U*>(array.data), length};
  room.resize(length);
  runtime.download(room.data(), array.data, length * sizeof(U));
  return room;
}

template <Runtime R>
[[nodiscard]] Pattern read_pattern(const R& runtime, const RawPattern& raw, const CholeskyOptions& options) {
  if (raw.rows < 0 || raw.cols < 0) throw InvalidArgument{"matrix", "has a negative dimension"};
  if (raw.rows != raw.cols) {
    throw InvalidArgument{"matrix", "is " + std::to_string(raw.rows) + " x " + std::to_string(raw.cols) +
                                        ", and must be square"};
  }
  if (raw.columns.size > std::numeric_limits<Index>::max())
    throw InvalidArgument{"matrix",
                          "has " + std::to_string(raw.columns.size) + " entries, and may have 2^31 - 1"};
  std::vector<Size> wide;
  std::vector<Index> narrow;
  std::span<const Size> offsets;
  if (raw.wide_offsets) {
    offsets = on_host(runtime, "matrix.offsets", raw.offsets, Size{raw.rows} + 1, wide);
  } else {
    const auto given = on_host(runtime, "matrix.offsets", raw.offsets, Size{raw.rows} + 1, narrow);
    wide.assign(given.begin(), given.end());
    offsets = wide;
  }
  return make_pattern(offsets, on_host(runtime, "matrix.columns", raw.columns, raw.columns.size, narrow),
                      options.triangle, options.threads);
}

template <Runtime R, Real T>
void require_vectors(const R& runtime, Index rows, MatrixView<const T, typename R::Space> b,
                     MatrixView<T, typename R::Space> x) {
  const bool used = rows > 0 && b.cols() > 0;
  const auto require = [&](const char* argument, MatrixView<const T, typename R::Space> view) {
    if (view.rows() != rows) {
      throw InvalidArgument{
          argument, "has " + std::to_string(view.rows()) + " rows, and the matrix " + std::to_string(rows)};
    }
    if (view.cols() != b.cols()) {
      throw InvalidArgument{
          argument, "has " + std::to_string(view.cols()) + " columns, and b " + std::to_string(b.cols())};
    }
    if (view.batches() != 1) throw InvalidArgument{argument, "is a batch, and must be one matrix"};
    require_valid(argument, operand_of(view), storage_of<T>, used);
    if (used) runtime.require_reachable(argument, view.data());
    return operand_of(view);
  };
  const GemmOperand read = require("b", b);
  const GemmOperand written = require("x", x);
  if (used && Footprint{written, storage_of<T>}.overlaps({read, storage_of<T>}))
    throw InvalidArgument{"x", "overlaps b"};
}

}  // namespace checkmat::detail
