#include "gemm/operands.hpp"

#include <cmath>
#include <cstddef>

#include <checkmat/backend/transfer.hpp>

#include "gpu.hpp"

namespace checkmat::bench {
namespace {

constexpr Size tile = 128;
constexpr std::size_t sample_size = 256;

Size element_bytes(Storage storage) {
  return with_element(storage, [](auto element) { return Size{sizeof(element)}; });
}

/// What the sum, the operands and the result may each lose, as a share of the largest partial sum.
double relative_tolerance(const Product& product) {
  const Storage storage = product.precision.storage;
  const double sums = storage == Storage::f64 ? 0x1p-53 : 0x1p-24;
  const double operands = product.precision.options.tf32 ? 0x1p-9 : 0;
  const double result = storage == Storage::f16 ? 0x1p-10 : storage == Storage::bf16 ? 0x1p-7 : 0;
  return static_cast<double>(product.k + 256) * sums / 2 + operands + result;
}

}  // namespace

Operands::Operands(const Cuda& gpu, const Product& product)
    : gpu_{gpu},
      product_{product},
      a_{allocate_stack(product.m, product.k, product.a_layout)},
      b_{allocate_stack(product.k, product.n, product.b_layout)},
      c_{allocate_stack(product.m, product.n, Layout::column_major)} {
  const detail::FamilyOperands family{.family = product.family,
                                      .depth = product.k,
                                      .spread = product.precision.storage == Storage::f16 ? 1.0 / 6 : 1.0};
  check(fill(gpu.stream(), a_, family, false));
  check(fill(gpu.stream(), b_, family, true));
}

std::size_t Operands::bytes() const {
  return static_cast<std::size_t>((a_.size() + b_.size() + c_.size()) * element_bytes(c_.storage));
}

Size Operands::bad_tile() const { return (c_.rows / tile / 3 + c_.cols / tile / 2 * c_.rows) * tile; }

void Operands::reset_c() {
  if (product_.beta == 0) {
    check(cudaMemsetAsync(c_.data, 0xFF, memory_.back().size_bytes(), gpu_.stream()));
  } else {
    check(fill(gpu_.stream(), c_, {.depth = c_.cols, .seed = 2}, false));
    before_ = sample();
  }
}

Size Operands::wrong_elements() const {
  const std::vector<Probe> after = sample();
  const double underflow = c_.storage == Storage::f16 ? 0x1p-24 : 0;
  Size wrong = 0;
  for (std::size_t k = 0; k < after.size(); ++k) {
    const Probe& found = after[k];
    const double old = product_.beta == 0 ? 0 : product_.beta * before_[k].stored;
    // Partial sums of normal data walk at random. Σ|a·b| would be so much larger that a zero could pass.
    const double partial_sum = product_.family == Family::normal
                                   ? 4 * std::sqrt(found.squares) + std::abs(found.sum)
                                   : found.magnitude;
    const double tolerance = relative_tolerance(product_) * (product_.alpha * partial_sum + std::abs(old));
    // A repair may leave errors below the floor, which only in TF32 exceeds this tolerance.
    const double floor =
        product_.bad_tile && product_.precision.options.tf32 ? 0.2 * std::sqrt(found.squares) : 0;
    const double error = std::abs(found.stored - (product_.alpha * found.sum + old));
    if (!(error <= std::max(tolerance, floor) + underflow)) ++wrong;
  }
  return wrong;
}

Stack Operands::allocate_stack(Size rows, Size cols, Layout layout) {
  Stack stack{nullptr, product_.precision.storage, rows, cols, product_.batches, layout};
  stack.data =
      memory_.emplace_back(allocate<std::byte>(gpu_, stack.size() * element_bytes(stack.storage))).data();
  return stack;
}

std::vector<Probe> Operands::sample() const {
  std::vector<Probe> probes(sample_size);
  for (std::size_t k = 0; k < sample_size; ++k) {
    const auto draw = static_cast<Size>(detail::scramble(k) >> 1);
    const bool in_tile = product_.bad_tile && k % 2 == 1;
    probes[k].element = in_tile ? bad_tile() + draw % tile + draw / tile % tile * c_.rows : draw % c_.size();
  }
  probes.front().element = 0;
  probes.back().element = c_.size() - 1;
  auto on_device = upload(gpu_, probes);
  check(probe(gpu_.stream(), a_, b_, c_, on_device.data(), on_device.size()));
  return download(gpu_, on_device);
}

}  // namespace checkmat::bench
