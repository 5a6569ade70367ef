#include "gemm/product.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

namespace checkmat::bench {
namespace {

constexpr Precision f64{"f64", Storage::f64};
constexpr Precision f32{"f32", Storage::f32};
constexpr Precision tf32{"tf32", Storage::f32, {.tf32 = true}};
constexpr Precision f16{"f16", Storage::f16};
constexpr Precision bf16{"bf16", Storage::bf16};
constexpr Precision f16_strict{"f16-strict", Storage::f16, {.strict = true}};
constexpr Precision bf16_strict{"bf16-strict", Storage::bf16, {.strict = true}};

constexpr std::array every_precision{f64, f32, tf32, f16, bf16, f16_strict, bf16_strict};

Product cube(const std::string& variant, const Precision& precision, Size n) {
  return {.variant = variant, .precision = precision, .m = n, .n = n, .k = n};
}

void add_large(std::vector<Product>& products) {
  for (const Precision& precision : every_precision) {
    for (const Size n : {1024, 2048, 4096, 8192}) products.push_back(cube("square", precision, n));
  }
  for (const Precision& precision : {f64, f32, bf16}) {
    // Repeating the product takes C towards 2·A·B.
    for (const Size n : {4096, 8192}) products.emplace_back(cube("beta", precision, n)).beta = 0.5;
  }
  for (const Precision& precision : {f64, bf16}) {
    products.emplace_back(cube("transposed-nt", precision, 4096)).b_layout = Layout::row_major;
    products.emplace_back(cube("transposed-tn", precision, 4096)).a_layout = Layout::row_major;
  }
}

void add_shapes(std::vector<Product>& products, const Precision& precision) {
  for (const Size n : {64, 256, 512}) products.push_back(cube("tiny", precision, n));
  products.push_back({.variant = "skinny", .precision = precision, .m = 1 << 20, .n = 32, .k = 32});
  products.push_back({.variant = "skinny", .precision = precision, .m = 64, .n = 64, .k = 1 << 20});
  products.push_back({.variant = "skinny", .precision = precision, .m = 65536, .n = 256, .k = 256});
  products.push_back({.variant = "small-k", .precision = precision, .m = 8192, .n = 8192, .k = 64});
  const auto add_batch = [&](Size batches, Size n) {
    products.emplace_back(cube("batch-" + std::to_string(batches), precision, n)).batches = batches;
  };
  add_batch(4096, 32);
  add_batch(256, 128);
  add_batch(64, 512);
  add_batch(16, 1024);
}

/// All but the first family, the normal one, which every other benchmark uses.
void add_families(std::vector<Product>& products, const Precision& precision) {
  for (std::size_t k = 1; k < detail::family_names.size(); ++k) {
    Product product = cube("data-" + std::string{detail::family_names[k]}, precision, 4096);
    product.family = static_cast<Family>(k);
    // X·Xᵀ reaches about 15 times the depth, which is the end of FP16's range.
    if (product.family == Family::low_rank && precision.storage == Storage::f16) product.alpha = 0.0625;
    products.push_back(product);
  }
}

}  // namespace

std::string Product::name() const {
  std::string shape = std::to_string(m);
  if (m != n || n != k) shape += "x" + std::to_string(n) + "x" + std::to_string(k);
  return "gemm/" + shape + "/" + std::string{precision.name} + "/" + variant;
}

int Product::rounds() const {
  if (family != Family::normal) return 3;
  // About 0.1 s for each entrant on an H100, in whole turns of three or four entrants.
  const bool tensor_cores = precision.options.tf32 || precision.storage > Storage::f32;
  const Size products_in_budget =
      (tensor_cores ? 20'000'000'000'000 : 2'500'000'000'000) / (m * n * k * batches);
  const Size turn = bad_tile ? 4 : 3;
  return static_cast<int>(turn * std::clamp<Size>(products_in_budget / turn, 3, bad_tile ? 4 : 15));
}

std::vector<Product> dense_products() {
  std::vector<Product> products;
  add_large(products);
  for (const Precision& precision : {f64, f32, bf16}) add_shapes(products, precision);
  for (const Precision& precision : {f64, f32, tf32, f16, bf16}) add_families(products, precision);
  for (const Precision& precision : every_precision) {
    products.emplace_back(cube("repair", precision, 8192)).bad_tile = true;
  }
  return products;
}

}  // namespace checkmat::bench
