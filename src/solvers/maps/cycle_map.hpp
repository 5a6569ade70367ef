#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "solvers/maps/cycle.hpp"

namespace checkmat::detail {

inline void require_within(const char* option, Size value, Size low, Size high) {
  if (value < low || value > high) {
    throw InvalidArgument{
        option, std::to_string(value) + " is not in " + std::to_string(low) + " to " + std::to_string(high)};
  }
}

/// A LinearMap that is a Cycle. It looks after all that the steps hold.
template <Backend B, Real T, std::derived_from<LinearMap<T>> Interface = LinearMap<T>>
class CycleMap : public Interface {
 public:
  using Plan = std::shared_ptr<SparsePlan<B, T>>;

  /// `source` is the caller's matrix, or null.
  CycleMap(B context, Index rows, Plan source)
      : context_{std::move(context)}, rows_{rows}, source_{std::move(source)} {}

  explicit CycleMap(const Plan& source)
      : CycleMap{source->matrix().context(), source->matrix().layout().rows, source} {
    require_square(rows_, source->matrix().layout().cols);
  }

  void follow(Recipe<B, T> recipe) {
    forget();
    cycle_.emplace(context_, std::move(recipe).steps());
    const auto list = [](auto& all, const auto& part) {
      if (part && std::ranges::count(all, part) == 0) all.push_back(part);
    };
    for (const auto& step : cycle_->steps()) {
      if (step.matrix != source_) list(matrices_, step.matrix);
      list(diagonals_, step.diagonal);
      if (step.direct) direct_ = step.direct;
    }
  }

  [[nodiscard]] Index rows() const override { return rows_; }
  [[nodiscard]] const Settings& settings() const override { return Access::state(context_)->settings; }

  std::optional<Obstacle> prepare(FaultLog& /*log*/) override {
    if (lost_factor())
      throw InvalidArgument{"preconditioner", "has no factor; call factor() first, and see that it is ok()"};
    for (const auto& diagonal : diagonals_) {
      if (auto obstacle = diagonal->refresh()) return obstacle;
    }
    return std::nullopt;
  }

  Applied apply(const Application<T>& application) override {
    return cycle_.value().apply(application);
  }  // NOLINT(bugprone-unchecked-optional-access): prepare() found no obstacle

  /// Each step is judged by other means than itself.
  Finding confirm(const Strikes& /*strikes*/) override { return {}; }

  void scrub(std::vector<Finding>& damage) override {
    if (source_) damage.push_back(source_->matrix().scrub());
    for (const auto& diagonal : diagonals_) damage.push_back(diagonal->scrub());
    for (const Plan& plan : matrices_)
      damage.emplace_back(plan->matrix().scrub()).site = Site::preconditioner;
  }

  void distrust() override {
    for (const auto& diagonal : diagonals_) diagonal->distrust();
  }

  void offer(std::vector<Target>& targets, int first_stage) override {
    if (!cycle_) return;
    for (const auto& step : cycle_->steps()) offer_hooks(targets, step, first_stage++);
    const std::size_t first_stored = targets.size();
    for (const auto& diagonal : diagonals_) targets.push_back(diagonal->target());
    for (const Plan& plan : matrices_) {
      const EncodedMatrix<T>& encoded = plan->matrix().encoded();
      offer_arrays(targets, encoded, Site::preconditioner, Site::preconditioner);
      targets.push_back(memory_target(Site::preconditioner, encoded.column_sums, encoded.layout.cols));
    }
    if (direct_) std::ranges::copy(direct_->stored_targets(), std::back_inserter(targets));
    for (std::size_t k = first_stored; k < targets.size(); ++k) {
      targets[k].site = Site::preconditioner;
      targets[k].weight = static_cast<double>(targets[k].length * targets[k].element_bytes);
    }
  }

  [[nodiscard]] std::size_t workspace_bytes() const override {
    std::size_t bytes = (cycle_ ? cycle_->workspace_bytes() : 0) + (direct_ ? direct_->workspace_bytes() : 0);
    for (const auto& diagonal : diagonals_) bytes += diagonal->workspace_bytes();
    for (const Plan& plan : matrices_) bytes += plan->matrix().matrix_bytes() + plan->workspace_bytes();
    return bytes;
  }

 protected:
  [[nodiscard]] const B& context() const { return context_; }
  [[nodiscard]] const Plan& source() const { return source_; }
  [[nodiscard]] bool lost_factor() const { return direct_ && !direct_->factored(); }

  void forget() {
    cycle_.reset();
    matrices_.clear();
    diagonals_.clear();
    direct_.reset();
  }

 private:
  static void offer_hooks(std::vector<Target>& targets, const RecipeStep<B, T>& step, int stage) {
    const auto add = [&](Site site, Hook hook, Size length, Size weight) {
      targets.push_back({.site = site,
                         .hook = hook,
                         .length = length,
                         .weight = static_cast<double>(weight),
                         .stage = stage});
    };
    add(Site::output, Hook::output, step.rows, 1);
    if (!step.matrix) return;
    const Size nonzeros = step.matrix->matrix().nonzeros();
    add(Site::compute, Hook::row_sum, step.rows, nonzeros);
    add(Site::compute, Hook::operand, step.rows, nonzeros);
    add(Site::compute, Hook::combination, step.rows, step.rows);
    add(Site::checksum, Hook::checksum, 2, 1);
  }

  B context_;
  Index rows_;
  Plan source_;
  std::optional<Cycle<B, T>> cycle_;
  std::vector<Plan> matrices_;  ///< its own
  std::vector<std::shared_ptr<Diagonal<B, T>>> diagonals_;
  std::shared_ptr<DirectStep<T>> direct_;
};

}  // namespace checkmat::detail
