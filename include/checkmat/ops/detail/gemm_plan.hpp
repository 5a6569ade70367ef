#pragma once

// The boundary between Gemm's templates and the compiled product, which is in src/gemm/.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <checkmat/core/matrix_view.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/ops/detail/verdict_counts.hpp>
#include <checkmat/ops/gemm_options.hpp>

namespace checkmat::detail {

class CpuRuntime;
class CudaRuntime;

/// An Element type, as a value.
enum class Storage : std::uint8_t { f64, f32, f16, bf16 };

template <Element T>
inline constexpr Storage storage_of = std::same_as<T, double>  ? Storage::f64
                                      : std::same_as<T, float> ? Storage::f32
                                      : std::same_as<T, Half>  ? Storage::f16
                                                               : Storage::bf16;

/// A MatrixView of any type, not yet validated.
struct GemmOperand {
  const void* data = nullptr;
  Size rows = 0;
  Size cols = 0;
  Layout layout = Layout::column_major;
  Size leading = 0;
  Size batches = 1;
  Size batch_stride = 0;
};

template <Element T, MemorySpace Space>
[[nodiscard]] GemmOperand operand_of(MatrixView<const T, Space> x) {
  return {x.data(), x.rows(), x.cols(), x.layout(), x.leading(), x.batches(), x.batch_stride()};
}

struct GemmCall {
  Storage storage = Storage::f64;
  double alpha = 1;
  GemmOperand a;
  GemmOperand b;
  double beta = 0;
  GemmOperand c;
  GemmOptions options;
};

template <Element T, MemorySpace Space>
[[nodiscard]] GemmCall gemm_call(Scalar<T> alpha, MatrixView<const T, Space> a, MatrixView<const T, Space> b,
                                 Scalar<T> beta, MatrixView<T, Space> c, const GemmOptions& options) {
  return {storage_of<T>, alpha, operand_of(a), operand_of(b), beta, operand_of<T, Space>(c), options};
}

/// What a Gemm and its pending reports share.
class GemmPlan {
 public:
  GemmPlan() = default;
  GemmPlan(const GemmPlan&) = delete;
  GemmPlan(GemmPlan&&) = delete;
  GemmPlan& operator=(const GemmPlan&) = delete;
  GemmPlan& operator=(GemmPlan&&) = delete;
  virtual ~GemmPlan() = default;

  virtual Report multiply(const GemmCall& call) = 0;

  /// Returns the counts as they were last read.
  virtual VerdictCounts enqueue(const GemmCall& call) = 0;

  /// Waits for the asynchronous products, announces their new faults, and returns the counts of all of them.
  virtual VerdictCounts collect() = 0;

  [[nodiscard]] virtual Size checksums() const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

/// A new plan, which keeps its runtime alive.
[[nodiscard]] std::shared_ptr<GemmPlan> make_gemm_plan(const std::shared_ptr<CpuRuntime>& runtime);
[[nodiscard]] std::shared_ptr<GemmPlan> make_gemm_plan(const std::shared_ptr<CudaRuntime>& runtime);

/// The plan that the runtime itself keeps, made on first use.
[[nodiscard]] GemmPlan& own_gemm_plan(CpuRuntime& runtime);
[[nodiscard]] GemmPlan& own_gemm_plan(CudaRuntime& runtime);

}  // namespace checkmat::detail
