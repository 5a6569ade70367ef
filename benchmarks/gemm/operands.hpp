#pragma once

#include <cstddef>
#include <vector>

#include <checkmat/backend/cuda.hpp>
#include <checkmat/core/buffer.hpp>

#include "gemm/kernels.hpp"
#include "gemm/product.hpp"

namespace checkmat::bench {

/// A product's matrices on the device, and the means to verify a sample of C.
class Operands {
 public:
  Operands(const Cuda& gpu, const Product& product);

  [[nodiscard]] const Product& product() const { return product_; }
  [[nodiscard]] const Stack& a() const { return a_; }
  [[nodiscard]] const Stack& b() const { return b_; }
  [[nodiscard]] const Stack& c() const { return c_; }

  /// Of A, B and C together.
  [[nodiscard]] std::size_t bytes() const;

  /// The first element of the 128 × 128 tile that a repair benchmark corrupts. Half of its sample lies there.
  [[nodiscard]] Size bad_tile() const;

  /// Gives C its old value, or NaN if β = 0, so that no entrant can pass on another's result.
  void reset_c();

  /// The sampled elements that rounding cannot explain, after one product since reset_c().
  [[nodiscard]] Size wrong_elements() const;

 private:
  [[nodiscard]] Stack allocate_stack(Size rows, Size cols, Layout layout);
  [[nodiscard]] std::vector<Probe> sample() const;

  Cuda gpu_;
  Product product_;
  std::vector<Buffer<std::byte, Device>> memory_;
  Stack a_;
  Stack b_;
  Stack c_;
  std::vector<Probe> before_;
};

}  // namespace checkmat::bench
