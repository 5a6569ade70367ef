#pragma once

// A product that somebody else's call to the vendor's library forms, with their options, and that a plan only
// checks and repairs.

#include <concepts>
#include <memory>
#include <optional>

#include <checkmat/ops/detail/gemm_plan.hpp>

#include "gemm/ledger.hpp"

namespace checkmat::detail {

/// Refers to a callable, which must outlive it.
class Callback {
 public:
  template <std::invocable Body>
    requires(!std::same_as<Body, Callback>)
  explicit Callback(const Body& body)
      : body_{std::addressof(body)},
        run_{[](const void* erased) { (*static_cast<const Body*>(erased))(); }} {}

  void operator()() const { run_(body_); }

 private:
  const void* body_;
  void (*run_)(const void* body);
};

/// call.c = α·A·B + β·old + bias.
struct ForeignProduct {
  GemmCall call;
  Storage result = Storage::f64;     ///< of c, old and the bias: that of A and B, or its widened()
  std::optional<GemmOperand> old{};  ///< unless it is c
  const void* bias = nullptr;        ///< one element for each row of c
  Size bias_stride = 0;              ///< from one matrix of the batch to the next
  Leeway leeway{};
};

/// With a column-major result, and with `old` set unless it is the result. Throws InvalidArgument.
[[nodiscard]] Problem validated(const ForeignProduct& product);

/// Every GemmPlan is one. Both checks call `form` once, to form or enqueue the product, unless they throw
/// before they have touched c. If `form` throws, they leave c as it is. The product must not be empty.
class ForeignPlan : public GemmPlan {
 public:
  [[nodiscard]] static std::shared_ptr<ForeignPlan> of(const std::shared_ptr<GemmPlan>& plan) {
    return std::static_pointer_cast<ForeignPlan>(plan);
  }

  /// Blocks.
  virtual GemmVerdict check(const ForeignProduct& product, Callback form) = 0;

  /// Blocks only to grow the workspace, or for a fault to rehearse. It can be captured without a warm-up, if
  /// the runtime's memory resource can allocate during a capture and hands out zeros.
  virtual void check_async(const ForeignProduct& product, Callback form, const Receipt& receipt) = 0;
};

}  // namespace checkmat::detail
