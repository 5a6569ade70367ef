#pragma once

// A solve with a Cholesky factor, as a step of a cycle. The vector is brought near 1 on its way in, so that
// it fits a factor in FP32.

#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/crew.hpp>
#include <checkmat/solvers/detail/cholesky_plan.hpp>

#include "solvers/programs/rescale.hpp"

namespace checkmat::detail {

template <Real T>
class DirectStep {
 public:
  DirectStep() = default;
  DirectStep(const DirectStep&) = delete;
  DirectStep(DirectStep&&) = delete;
  DirectStep& operator=(const DirectStep&) = delete;
  DirectStep& operator=(DirectStep&&) = delete;
  virtual ~DirectStep() = default;

  /// Fills two records: that of the way in, and then that of `out`. Returns the factor's own verdict.
  virtual Status apply(const T* in, const Provenance& inputs, T* out, StepRecord* records,
                       const Strikes& strikes) = 0;

  [[nodiscard]] virtual bool factored() const = 0;
  [[nodiscard]] virtual std::vector<Target> stored_targets() = 0;
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

template <Backend B, Real T, Real Factor>
class FactorStep final : public DirectStep<T> {
 public:
  using Plan = CholeskyPlan<Factor, typename B::Space>;

  FactorStep(const B& context, std::shared_ptr<Plan> plan)
      : plan_{std::move(plan)},
        rows_{static_cast<Index>(plan_->permutation().size())},
        crew_{vector_crew(context, rows_)},
        b_{allocate<Factor>(context, rows_)},
        x_{allocate<Factor>(context, rows_)} {
    crew_.runtime().zero(x_.data(), x_.size_bytes());
  }

  Status apply(const T* in, const Provenance& inputs, T* out, StepRecord* records,
               const Strikes& strikes) override {
    crew_.enqueue(Rescale<T, Factor>{.rows = rows_,
                                     .in = in,
                                     .booked = in,
                                     .normalise = true,
                                     .out = b_.data(),
                                     .inputs = inputs,
                                     .record = records});
    SolveReport report;
    report.status = Status::failed;
    if (factored()) report = plan_->precondition(b_.data(), x_.data());
    crew_.enqueue(Rescale<Factor, T>{
        .rows = rows_,
        .in = x_.data(),
        .booked = b_.data(),
        .factor = report.outcome == Outcome::breakdown ? std::numeric_limits<double>::quiet_NaN() : 1,
        .normalised = records,
        .out = out,
        .inputs = {.recorded = {records}},
        .record = records + 1,
        .strikes = strikes});
    return report.status;
  }

  [[nodiscard]] bool factored() const override { return plan_->factored(); }
  [[nodiscard]] std::vector<Target> stored_targets() override { return plan_->stored_targets(); }
  [[nodiscard]] std::size_t workspace_bytes() const override {
    return 2 * b_.size_bytes() + plan_->workspace_bytes();
  }

 private:
  std::shared_ptr<Plan> plan_;
  Index rows_;
  Crew<B> crew_;
  Buffer<Factor, typename B::Space> b_;
  Buffer<Factor, typename B::Space> x_;
};

}  // namespace checkmat::detail
