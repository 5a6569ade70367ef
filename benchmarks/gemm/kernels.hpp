#pragma once

// Makes operands on the device, and reads single elements of their product. It shares no code with the
// checks.

#include <cuda_runtime_api.h>

#include "gemm/product.hpp"

namespace checkmat::bench {

/// A batch of matrices without padding, of any element type.
struct Stack {
  void* data = nullptr;
  Storage storage = Storage::f64;
  Size rows = 0;
  Size cols = 0;
  Size batches = 1;
  Layout layout = Layout::column_major;

  [[nodiscard]] CHECKMAT_SHARED Size size() const { return rows * cols * batches; }

  template <Element T>
  [[nodiscard]] constexpr DeviceMatrixView<T> view() const {
    return DeviceMatrixView<T>{static_cast<T*>(data), rows, cols, layout}.batched(batches, rows * cols);
  }
};

/// One element of C, and the terms a·b that make it.
struct Probe {
  Size element = 0;      ///< its distance from the start of C; the only input
  double stored = 0;     ///< what C holds
  double sum = 0;        ///< Σ a·b, in FP64
  double magnitude = 0;  ///< Σ |a·b|
  double squares = 0;    ///< Σ (a·b)²
};

/// Enqueues filling `x` as the family's A or, if `right` is set, its B. Each matrix of a batch differs.
[[nodiscard]] cudaError_t fill(cudaStream_t stream, const Stack& x, const detail::FamilyOperands& family,
                               bool right);

/// Enqueues completing `count` probes in device memory, whose sums must be zero.
[[nodiscard]] cudaError_t probe(cudaStream_t stream, const Stack& a, const Stack& b, const Stack& c,
                                Probe* probes, Size count);

}  // namespace checkmat::bench
