#include "gemm/problem.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include <checkmat/core/error.hpp>

#include "gemm/footprint.hpp"
#include "gemm/foreign.hpp"

namespace checkmat::detail {
namespace {

constexpr Size largest_dimension = std::numeric_limits<std::int32_t>::max();
constexpr double most_elements = 0x1p58;

std::string shape_of(const GemmOperand& x) { return std::to_string(x.rows) + " x " + std::to_string(x.cols); }

void require_range(const char* argument, const char* what, Size value, Size least) {
  if (value < least || value > largest_dimension) {
    throw InvalidArgument{argument, std::string{what} + " is " + std::to_string(value) + ", and must be in " +
                                        std::to_string(least) + " to " + std::to_string(largest_dimension)};
  }
}

void require_shapes(const GemmCall& call) {
  const auto& [a, b, c] = std::array{call.a, call.b, call.c};
  if (b.rows != a.cols) throw InvalidArgument{"b", "is " + shape_of(b) + ", and a is " + shape_of(a)};
  if (c.rows != a.rows || c.cols != b.cols) {
    throw InvalidArgument{"c", "is " + shape_of(c) + ", and the product is " + std::to_string(a.rows) +
                                   " x " + std::to_string(b.cols)};
  }
  for (const auto& [name, batches] : {std::pair{"a", a.batches}, std::pair{"b", b.batches}}) {
    if (batches == c.batches) continue;
    throw InvalidArgument{name, "is a batch of " + std::to_string(batches) + ", and c one of " +
                                    std::to_string(c.batches) + "; a batch stride of 0 repeats an input"};
  }
}

Precision precision_of(const GemmCall& call) {
  if (call.storage == Storage::f32) return call.options.tf32 ? Precision::tf32 : Precision::f32;
  if (call.storage == Storage::f64) return Precision::f64;
  return call.storage == Storage::f16 ? Precision::f16 : Precision::bf16;
}

Strided strided(const GemmOperand& x, Storage storage) {
  // Kernels write only to the result, which came as a mutable view.
  return {static_cast<std::byte*>(const_cast<void*>(x.data)), storage, x.layout == Layout::row_major,
          std::max<Size>(x.leading, 1), x.batches > 1 ? x.batch_stride : 0};
}

/// A matrix of `storage`, as one of the elements of A and B, which may be half as wide.
Footprint footprint_of(GemmOperand x, Storage storage, Storage input) {
  const Size pieces = bytes_of(storage) / bytes_of(input);
  (x.layout == Layout::row_major ? x.cols : x.rows) *= pieces;
  x.leading *= pieces;
  x.batch_stride *= pieces;
  return {x, input};
}

Strided addend_of(const ForeignProduct& product, const char* argument, const GemmOperand& x) {
  require_valid(argument, x, product.result, true);
  const auto footprint = [&](const GemmOperand& y) {
    return footprint_of(y, product.result, product.call.storage);
  };
  if (footprint(product.call.c).overlaps(footprint(x)))
    throw InvalidArgument{"c", std::string{"overlaps "} + argument};
  return strided(x, product.result);
}

Strided old_of(const ForeignProduct& product) {
  if (product.call.beta == 0 || !product.old) return {};
  const GemmOperand& c = product.call.c;
  if (product.old->rows != c.rows || product.old->cols != c.cols || product.old->batches != c.batches)
    throw InvalidArgument{"old", "is " + shape_of(*product.old) + ", and c is " + shape_of(c)};
  return addend_of(product, "old", *product.old);
}

/// As matrices whose columns are all the same.
Strided bias_of(const ForeignProduct& product) {
  if (product.bias == nullptr) return {};
  const GemmOperand& c = product.call.c;
  Strided bias =
      addend_of(product, "bias",
                {product.bias, c.rows, 1, Layout::column_major, c.rows, c.batches, product.bias_stride});
  bias.leading = 0;
  return bias;
}

}  // namespace

void require_valid(const char* argument, const GemmOperand& x, Storage storage, bool used) {
  require_range(argument, "the number of rows", x.rows, 0);
  require_range(argument, "the number of columns", x.cols, 0);
  require_range(argument, "the number of batches", x.batches, 0);
  const bool by_rows = x.layout == Layout::row_major;
  require_range(argument, "the leading dimension", x.leading, by_rows ? x.cols : x.rows);
  if (x.batch_stride < 0) throw InvalidArgument{argument, "the batch stride is negative"};
  const double matrix = static_cast<double>(x.leading) * static_cast<double>(by_rows ? x.rows : x.cols);
  if (std::max(matrix, static_cast<double>(x.batch_stride)) * static_cast<double>(x.batches) > most_elements)
    throw InvalidArgument{argument, "spans more than 2^58 elements"};
  if (!used) return;
  if (x.data == nullptr) throw InvalidArgument{argument, "is a null pointer"};
  if (reinterpret_cast<std::uintptr_t>(x.data) % static_cast<std::uintptr_t>(bytes_of(storage)) != 0)
    throw InvalidArgument{argument, "is not aligned to the size of its elements"};
}

std::string_view to_string(Precision precision) {
  constexpr std::array<std::string_view, 5> names{"f64", "f32", "tf32", "f16", "bf16"};
  return names.at(static_cast<std::size_t>(precision));
}

Problem validated(const GemmCall& call) {
  return validated(ForeignProduct{.call = call, .result = call.storage});
}

Problem validated(const ForeignProduct& product) {
  const GemmCall& call = product.call;
  const bool writes = call.c.rows > 0 && call.c.cols > 0 && call.c.batches > 0;
  const bool multiplies = writes && call.alpha != 0 && call.a.cols > 0;
  require_valid("a", call.a, call.storage, multiplies && call.a.rows > 0);
  require_valid("b", call.b, call.storage, multiplies && call.b.cols > 0);
  require_valid("c", call.c, product.result, writes);
  require_shapes(call);

  if (writes) {
    const Footprint c = footprint_of(call.c, product.result, call.storage);
    if (c.overlaps_itself()) throw InvalidArgument{"c", "the matrices of its batch overlap"};
    if (multiplies && c.overlaps({call.a, call.storage})) throw InvalidArgument{"c", "overlaps a"};
    if (multiplies && c.overlaps({call.b, call.storage})) throw InvalidArgument{"c", "overlaps b"};
  }
  const Strided old = writes ? old_of(product) : Strided{};
  const Strided bias = writes ? bias_of(product) : Strided{};
  const bool only_bias = bias && call.beta == 0;
  const Strided unread{.storage = call.storage};
  return Problem{.precision = precision_of(call),
                 .m = call.c.rows,
                 .n = call.c.cols,
                 .k = multiplies ? call.a.cols : 0,
                 .batches = call.c.batches,
                 .alpha = multiplies ? call.alpha : 0,
                 .beta = only_bias ? 1 : call.beta,
                 .a = multiplies ? strided(call.a, call.storage) : unread,
                 .b = multiplies ? strided(call.b, call.storage) : unread,
                 .result = strided(call.c, product.result),
                 .old = only_bias ? bias : old,
                 .bias = only_bias ? Strided{} : bias,
                 .numbering = {.rows = call.c.rows, .cols = call.c.cols},
                 .leeway = product.leeway}
      .by_columns();
}

}  // namespace checkmat::detail
