#pragma once

// Runs a Recipe. All steps are enqueued, and their records are read at the end. A suspicion is settled by
// running them again one by one: each must repeat its digest, and a suspicious one is audited.

#include <algorithm>
#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include <checkmat/solvers/detail/pcg_state.hpp>

#include "solvers/maps/recipe.hpp"
#include "solvers/programs/stage.hpp"

namespace checkmat::detail {

template <Backend B, Real T>
class Cycle {
 public:
  using Step = RecipeStep<B, T>;

  Cycle(const B& context, std::vector<Step> steps)
      : context_{context},
        steps_{std::move(steps)},
        records_{allocate<StepRecord>(context, 2 * std::ssize(steps_))},
        seen_(2 * steps_.size()) {
    Access::state(context)->zero(records_.data(), records_.size_bytes());
    for (const Step& step : steps_) {
      if (!step.matrix && !crews_.contains(step.rows))
        crews_.emplace(step.rows, vector_crew(context, step.rows));
    }
    assign_vectors();
  }

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

  [[nodiscard]] std::size_t workspace_bytes() const {
    std::size_t bytes = records_.size_bytes();
    for (const auto& vector : vectors_) bytes += vector.size_bytes();
    return bytes;
  }

  Applied apply(const Application<T>& call) { return finish(call, start(call)); }

  /// Enqueues the steps. The result is for finish(), which waits for them.
  Finding start(const Application<T>& call) {
    Finding of_factor;
    for (std::size_t k = 0; k < steps_.size(); ++k) of_factor.note(enqueue(k, call));
    return of_factor;
  }

  Applied finish(const Application<T>& call, const Finding& of_factor) {
    if (!Access::state(context_)->settings.checking) return {};
    checkmat::copy(context_, records_, seen_);
    for (const StepRecord& record : seen_) {
      if (record.evidence != Evidence::none) return {.fault = finding_for(record.evidence)};
    }
    if (std::ranges::any_of(seen_, &StepRecord::suspicious) && !of_factor)
      return {settle(call), seen_.back().digest};
    return {of_factor, seen_.back().digest};
  }

 private:
  /// A vector's memory is used again once its last reader has run.
  void assign_vectors() {
    std::vector<std::size_t> last_reader(steps_.size());
    for (std::size_t k = 0; k < steps_.size(); ++k) {
      for (const VectorId id : {steps_[k].x, steps_[k].w, steps_[k].r}) {
        if (id >= 0) last_reader[static_cast<std::size_t>(id)] = k;
      }
    }
    std::vector<std::size_t> busy_until;
    for (std::size_t k = 0; k + 1 < steps_.size(); ++k) {
      std::size_t free = 0;
      while (free < vectors_.size() && (busy_until[free] >= k || vectors_[free].size() != steps_[k].rows))
        ++free;
      if (free == vectors_.size()) vectors_.push_back(allocate<T>(context_, steps_[k].rows));
      busy_until.resize(vectors_.size());
      busy_until[free] = last_reader[k];
      places_.push_back(vectors_[free].data());
    }
  }

  /// Each step has two records, and that of its vector is the second.
  [[nodiscard]] StepRecord* record(std::size_t k) { return records_.data() + 2 * k + 1; }

  [[nodiscard]] T* output(std::size_t k, const Application<T>& call) const {
    return k < places_.size() ? places_[k] : call.out;
  }

  [[nodiscard]] const T* vector(VectorId id, const Application<T>& call) const {
    if (id == zero_vector) return nullptr;
    return id == input_vector ? call.in : places_[static_cast<std::size_t>(id)];
  }

  [[nodiscard]] StageArguments<T> arguments(std::size_t k, const Application<T>& call) {
    const Step& step = steps_[k];
    StageArguments<T> all{.a = step.matrix ? step.matrix->matrix().encoded() : EncodedMatrix<T>{},
                          .x = vector(step.x, call),
                          .w = vector(step.w, call),
                          .r = vector(step.r, call),
                          .d = step.diagonal ? step.diagonal->inverse() : InverseDiagonal<T>{},
                          .x_factor = static_cast<T>(step.x_factor),
                          .w_factor = static_cast<T>(step.w_factor),
                          .factor = static_cast<T>(step.factor),
                          .out = output(k, call),
                          .record = record(k),
                          .strikes = call.strikes};
    all.strikes.stage += static_cast<int>(k);
    all.inputs.known = all.d.digest;
    const StepRecord** recorded = all.inputs.recorded;
    for (const VectorId id : {step.x, step.w, step.r}) {
      if (id == input_vector) all.inputs.known += call.in_digest;
      if (id >= 0) *recorded++ = record(static_cast<std::size_t>(id));
    }
    return all;
  }

  /// Returns a fault that a factor could not repair.
  Finding enqueue(std::size_t k, const Application<T>& call) {
    const Step& step = steps_[k];
    const StageArguments<T> all = arguments(k, call);
    if (step.direct) {
      const Status status = step.direct->apply(all.r, all.inputs, all.out, all.record - 1, all.strikes);
      const Finding finding{
          .evidence = Evidence::factor, .site = Site::preconditioner, .action = Action::recomputed};
      if (status == Status::corrected) call.log->add_repaired(finding, call.iteration);
      if (status == Status::failed) return finding;
    } else if (!step.matrix) {
      crews_.at(step.rows).enqueue(Rescale<T, T>{.rows = step.rows,
                                                 .in = all.r,
                                                 .booked = all.r,
                                                 .d = all.d,
                                                 .factor = all.factor,
                                                 .out = all.out,
                                                 .inputs = all.inputs,
                                                 .record = all.record,
                                                 .strikes = all.strikes});
    } else if (all.a.layout.format == Format::csr) {
      step.matrix->matrix().crew().enqueue(CycleStage<T, Format::csr>{all});
    } else {
      step.matrix->matrix().crew().enqueue(CycleStage<T, Format::hyb>{all});
    }
    return {};
  }

  Finding settle(const Application<T>& call) {
    for (std::size_t k = 0; k < steps_.size(); ++k) {
      if (const Finding fault = enqueue(k, call)) return fault;
      const StepRecord& first = seen_[2 * k + 1];
      StepRecord again;
      Access::state(context_)->download(&again, record(k), sizeof(again));
      if (again.evidence != Evidence::none) return finding_for(again.evidence);
      if (again.digest != first.digest) return finding_for(Evidence::arithmetic);
      if (!first.suspicious) continue;

      StoredMatrix<B, T>& matrix = steps_[k].matrix->matrix();
      if (const Finding rows = matrix.crew().run(StageAudit<T>{arguments(k, call)}).finding()) return rows;
      if (const Finding damage = matrix.scrub()) {
        call.log->add_repaired(damage, call.iteration);
      } else {
        call.log->add_cleared();
      }
    }
    return {};
  }

  B context_;
  std::vector<Step> steps_;
  std::map<Index, Crew<B>> crews_;  ///< by length, for the steps without a matrix
  std::vector<Buffer<T, typename B::Space>> vectors_;
  std::vector<T*> places_;  ///< the output of each step but the last
  Buffer<StepRecord, typename B::Space> records_;
  std::vector<StepRecord> seen_;
};

}  // namespace checkmat::detail
