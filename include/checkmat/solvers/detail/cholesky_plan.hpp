#pragma once

// The boundary between Cholesky's templates and the compiled solver, which is in src/cholesky/.

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <checkmat/check/detail/strike_draw.hpp>
#include <checkmat/core/matrix_view.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/solvers/cholesky_options.hpp>

namespace checkmat {
class Cpu;
class Cuda;
}  // namespace checkmat

namespace checkmat::detail {

/// An array of the caller's, not yet validated.
struct RawArray {
  const void* data = nullptr;
  Size size = 0;
  bool on_host = true;
};

/// The pattern of a CsrView of any type, not yet validated.
struct RawPattern {
  Index rows = 0;
  Index cols = 0;
  RawArray offsets;
  bool wide_offsets = false;
  RawArray columns;
};

template <Real T, MemorySpace Space>
class CholeskyPlan {
 public:
  CholeskyPlan() = default;
  CholeskyPlan(const CholeskyPlan&) = delete;
  CholeskyPlan(CholeskyPlan&&) = delete;
  CholeskyPlan& operator=(const CholeskyPlan&) = delete;
  CholeskyPlan& operator=(CholeskyPlan&&) = delete;
  virtual ~CholeskyPlan() = default;

  virtual FactorReport factor(RawArray values) = 0;
  virtual SolveReport solve(MatrixView<const T, Space> b, MatrixView<T, Space> x) = 0;

  /// One checked pass over the factor, for a solver that rehearses and announces faults itself. The report's
  /// outcome means nothing. There must be a factor.
  virtual SolveReport precondition(const T* b, T* x) = 0;

  /// The stored data that such a solver may offer to the injector.
  [[nodiscard]] virtual std::vector<Target> stored_targets() = 0;

  [[nodiscard]] virtual const CholeskyAnalysis& analysis() const = 0;
  [[nodiscard]] virtual std::span<const Index> permutation() const = 0;
  [[nodiscard]] virtual bool factored() const = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

template <Real T>
[[nodiscard]] std::unique_ptr<CholeskyPlan<T, Host>> make_cholesky_plan(const Cpu& context,
                                                                        const RawPattern& pattern,
                                                                        const CholeskyOptions& options);

template <Real T>
[[nodiscard]] std::unique_ptr<CholeskyPlan<T, Device>> make_cholesky_plan(const Cuda& context,
                                                                          const RawPattern& pattern,
                                                                          const CholeskyOptions& options);

}  // namespace checkmat::detail
