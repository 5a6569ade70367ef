#pragma once

// The products that a screen runs.

#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <checkmat/checkmat.hpp>

#include "cli/campaign/gemm/loops.hpp"
#include "cli/dense_buffer.hpp"
#include "session.hpp"
#include "steps.hpp"

namespace checkmat::cli {

/// Two operands and two results, which all workloads of a device use in turn.
template <Backend B>
class Arena {
 public:
  /// On a GPU each is 128 MiB: more than any card's cache, and enough for a product to fill the card.
  static constexpr Size side_in_f64 = std::same_as<B, Cpu> ? 512 : 4096;
  static constexpr Size words = side_in_f64 * side_in_f64;

  explicit Arena(const B& context)
      : context_{context},
        memory_{allocate<double>(context, 4 * words)},
        count_{allocate<unsigned long long>(context, 1)} {}

  [[nodiscard]] B& context() { return context_; }
  [[nodiscard]] void* operand(Size which) { return memory_.data() + which * words; }
  [[nodiscard]] void* result(std::size_t which) { return operand(2 + static_cast<Size>(which)); }

  void fill(Size which, Storage storage, Size elements, std::uint64_t seed) {
    const std::uint64_t key = detail::scramble(seed + static_cast<std::uint64_t>(which));
    for_each(context_, elements, FillUniform{{operand(which), storage, elements, 1}, key});
  }

  /// In the first `bytes` of the results, a multiple of 8.
  [[nodiscard]] Size differences(Size bytes) {
    detail::Access::state(context_)->zero(count_.data(), count_.size_bytes());
    const double* const first = memory_.data() + 2 * words;
    for_each(context_, bytes / 8, CountDifferences{first, first + words, count_.data()});
    return static_cast<Size>(download(context_, count_).front());
  }

 private:
  B context_;
  Buffer<double, typename B::Space> memory_;
  Buffer<unsigned long long, typename B::Space> count_;
};

/// The largest square product that fits the arena. The seed also chooses the layouts of A and B, and with
/// them the vendor's kernel. 16-bit products are strict, which lowers their floor.
template <Backend B>
class DenseWorkload final : public Workload {
 public:
  DenseWorkload(std::shared_ptr<Arena<B>> arena, const std::string& precision)
      : arena_{std::move(arena)},
        precision_{precision},
        storage_{storage_of(precision)},
        side_{static_cast<Size>(Arena<B>::side_in_f64 * std::sqrt(64 / width_in_bits(storage_))) / 128 * 128},
        plan_{arena_->context(), {.tf32 = precision == "tf32", .strict = true}} {}

  /// An empty product is refused only for its precision.
  [[nodiscard]] bool is_available() {
    try {
      return product(0, 0).ok();
    } catch (const InvalidArgument&) {
      return false;
    }
  }

  [[nodiscard]] std::string name() const override { return "gemm-" + precision_; }

  void draw(std::uint64_t seed) override {
    for (const Size which : {0, 1}) arena_->fill(which, storage_, side_ * side_, seed);
    layouts_ = seed >> 8;
  }

  Done multiply(std::size_t result, std::shared_ptr<Injector> injector) override {
    arena_->context().set_injector(std::move(injector));
    const Report report = product(side_, result);
    return {report, plan_.checksums(), 2 * std::pow(static_cast<double>(side_), 3)};
  }

  [[nodiscard]] Size differences() override {
    return arena_->differences(side_ * side_ * width_in_bits(storage_) / 8);
  }

 private:
  Report product(Size n, std::size_t result) {
    return with_element(storage_, [&]<Element T>(T) {
      const auto view = [n](void* data, std::uint64_t by_rows) {
        return MatrixView<T, typename B::Space>{static_cast<T*>(data), n, n,
                                                by_rows != 0 ? Layout::row_major : Layout::column_major};
      };
      return plan_.multiply(1, view(arena_->operand(0), layouts_ & 1U),
                            view(arena_->operand(1), layouts_ & 2U), 0, view(arena_->result(result), 0));
    });
  }

  std::shared_ptr<Arena<B>> arena_;
  std::string precision_;
  Storage storage_;
  Size side_;
  Gemm<B> plan_;
  std::uint64_t layouts_ = 0;
};

/// One matrix, which every product reads from memory under its digest, times a new x.
template <Backend B, Real T>
class SparseWorkload final : public Workload {
 public:
  SparseWorkload(std::shared_ptr<Arena<B>> arena, const CsrMatrix<T>& a)
      : arena_{std::move(arena)}, matrix_{arena_->context(), a.view()} {}

  [[nodiscard]] std::string name() const override { return sizeof(T) == 8 ? "spmv-f64" : "spmv-f32"; }

  void draw(std::uint64_t seed) override { arena_->fill(0, detail::storage_of<T>, matrix_.cols(), seed); }

  Done multiply(std::size_t result, std::shared_ptr<Injector> injector) override {
    arena_->context().set_injector(std::move(injector));
    const Report report = matrix_.multiply(1, {static_cast<const T*>(arena_->operand(0)), matrix_.cols()}, 0,
                                           {static_cast<T*>(arena_->result(result)), matrix_.rows()});
    return {report, 1, 2 * static_cast<double>(matrix_.entries())};
  }

  [[nodiscard]] Size differences() override { return arena_->differences(matrix_.rows() * Size{sizeof(T)}); }

 private:
  std::shared_ptr<Arena<B>> arena_;
  SparseOperator<B, T> matrix_;
};

/// Every precision that the device has or, if `only` is not empty, that one.
template <Backend B>
[[nodiscard]] Workloads workloads_for(const B& context, const std::string& only) {
  const auto wanted = [&](const char* precision) { return only.empty() || only == precision; };
  const auto arena = std::make_shared<Arena<B>>(context);
  Workloads all;
  for (const char* precision : {"f64", "f32", "tf32", "f16", "bf16"}) {
    if (!wanted(precision)) continue;
    auto dense = std::make_unique<DenseWorkload<B>>(arena, precision);
    if (dense->is_available()) all.push_back(std::move(dense));
  }
  if (!wanted("f64") && !wanted("f32")) return all;
  CsrMatrix<double> a = model_problem(std::same_as<B, Cpu> ? "box27:20" : "box27:112");
  if (wanted("f64")) all.push_back(std::make_unique<SparseWorkload<B, double>>(arena, a));
  if (wanted("f32"))
    all.push_back(std::make_unique<SparseWorkload<B, float>>(arena, convert<float>(std::move(a))));
  return all;
}

}  // namespace checkmat::cli
