#pragma once

// What a dense benchmark multiplies.

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include <checkmat/ops/detail/gemm_plan.hpp>

#include "formats/dense_families.hpp"

namespace checkmat::bench {

using detail::Family;
using detail::Storage;

struct Precision {
  std::string_view name;
  Storage storage = Storage::f64;
  GemmOptions options{};
};

/// C = α·A·B + β·C for each of `batches` matrices, without padding. C is m × n and column-major.
struct Product {
  std::string variant;  ///< the last part of the name
  Precision precision;
  Size m = 0;
  Size n = 0;
  Size k = 0;
  Size batches = 1;
  Layout a_layout = Layout::column_major;
  Layout b_layout = Layout::column_major;
  Family family = Family::normal;
  double alpha = 1;
  double beta = 0;
  bool bad_tile = false;  ///< one tile of each result is corrupted, and has to be repaired

  /// Such as "gemm/4096/f64/square" or "gemm/8192x8192x64/bf16/small-k".
  [[nodiscard]] std::string name() const;

  /// How many samples of each entrant to take: many of a short product, and few of a long one.
  [[nodiscard]] int rounds() const;
};

/// All the dense benchmarks.
[[nodiscard]] std::vector<Product> dense_products();

/// Calls `visit` with a value of the element type that `storage` stands for.
template <std::invocable<double> Visitor>
auto with_element(Storage storage, const Visitor& visit) {
  if (storage == Storage::f64) return visit(double{});
  if (storage == Storage::f32) return visit(float{});
  if (storage == Storage::f16) return visit(Half{});
  return visit(BFloat16{});
}

}  // namespace checkmat::bench
