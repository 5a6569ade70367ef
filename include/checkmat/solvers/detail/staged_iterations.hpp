#pragma once

// PCG's iterations for any operator and any preconditioner. The host waits for each of the four stages.

#include <cmath>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/crew.hpp>
#include <checkmat/solvers/detail/accord.hpp>
#include <checkmat/solvers/detail/linear_map.hpp>
#include <checkmat/solvers/detail/pcg_state.hpp>
#include <checkmat/solvers/detail/staged_programs.hpp>

namespace checkmat::detail {

template <Backend B, Real T>
class StagedIterations {
 public:
  /// The injector's stages of the preconditioner begin here. Those of the operator and the vectors are 0.
  static constexpr int preconditioner_stage = 1;

  StagedIterations(const B& context, std::shared_ptr<LinearMap<T>> matrix,
                   std::shared_ptr<LinearMap<T>> preconditioner)
      : matrix_{std::move(matrix)},
        preconditioner_{std::move(preconditioner)},
        crew_{vector_crew(context, matrix_->rows())},
        z_{allocate<T>(context, matrix_->rows())} {}

  StagedIterations(const StagedIterations&) = delete;
  StagedIterations& operator=(const StagedIterations&) = delete;
  virtual ~StagedIterations() = default;

  [[nodiscard]] LinearMap<T>& matrix() const { return *matrix_; }
  [[nodiscard]] LinearMap<T>& preconditioner() const { return *preconditioner_; }
  [[nodiscard]] Crew<B>& crew() { return crew_; }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return z_.size_bytes() + matrix_->workspace_bytes() + preconditioner_->workspace_bytes();
  }

  /// Iterates up to iteration `until`. Appends each ‖r‖ to `history`, unless that is null.
  virtual Finding iterate(PcgData<T>& data, Accord& accord, PcgState& state, Size until,
                          std::vector<double>* history) {
    FaultLog& log = accord.log();
    if (std::exchange(state.turn_due, false)) {
      if (const Finding fault = turn(data, log, state, {.turn = Turn::classic})) return fault;
    }
    const double goal = state.convergence.goal();
    while (state.iteration < until && state.stop == Stop::limit) {
      const Applied q = multiply(data, log, state);
      if (q.fault) return q.fault;

      const StagedResult step = crew_.run(PcgAdvance<T>{data, state.scalars, q.digest, checking()});
      if (step.evidence != Evidence::none) return finding_for(step.evidence);
      state.scalars = step.scalars;
      state.stop = step.stop;
      if (step.stop != Stop::limit) break;

      // The last iteration of a solve has no use for a direction, which may be most of its cost.
      state.turn_due = state.scalars.residual_squared <= goal * goal;
      if (state.turn_due) {
        state.stop = Stop::goal;
      } else if (const Finding fault = turn(data, log, state, {Turn::flexible, q.digest, step.along_q})) {
        return fault;
      }
      count(data, state, history);
    }
    return {};
  }

  Finding confirm(Strikes strikes) {
    if (const Finding fault = matrix_->confirm(strikes)) return fault;
    strikes.stage = preconditioner_stage;
    return preconditioner_->confirm(strikes);
  }

  /// p = M⁻¹r.
  virtual Finding restart(const PcgData<T>& data, Accord& accord, PcgState& state) {
    state.turn_due = false;
    return turn(data, accord.log(), state, {.turn = Turn::restart});
  }

 protected:
  struct Bend {
    Turn turn;
    Digest q = 0;
    Dot<true> curvature{};
  };

  [[nodiscard]] bool checking() const { return crew_.settings().checking; }

  [[nodiscard]] T* z() { return z_.data(); }

  /// Begins an iteration: q = A·p.
  Applied multiply(const PcgData<T>& data, FaultLog& log, const PcgState& state) {
    if (data.strikes.count > 0) crew_.enqueue(BeginStep{data.strikes});
    return matrix_->apply({data.p, state.scalars.digests.p, data.q, data.strikes, &log, state.iteration});
  }

  /// z = M⁻¹r.
  Applied precondition(const PcgData<T>& data, FaultLog& log, const PcgState& state) {
    Strikes strikes = data.strikes;
    strikes.stage = preconditioner_stage;
    return preconditioner_->apply(
        {data.r, state.scalars.digests.r, z_.data(), strikes, &log, state.iteration});
  }

  [[nodiscard]] PcgTurn<T> turn_program(const PcgData<T>& data, const PcgState& state, const Applied& z,
                                        const Bend& bend) const {
    return {data, state.scalars, z_.data(), z.digest, bend.turn, bend.q, bend.curvature, checking()};
  }

  /// Ends an iteration.
  static void count(PcgData<T>& data, PcgState& state, std::vector<double>* history) {
    if (history != nullptr) history->push_back(std::sqrt(state.scalars.residual_squared) / data.scale);
    ++state.iteration;
    ++data.strikes.first_step;
  }

 private:
  Finding turn(const PcgData<T>& data, FaultLog& log, PcgState& state, const Bend& bend) {
    const Applied z = precondition(data, log, state);
    if (z.fault) return z.fault;
    const StagedResult result = crew_.run(turn_program(data, state, z, bend));
    state.scalars = result.scalars;
    state.stop = result.stop;
    return finding_for(result.evidence);
  }

  std::shared_ptr<LinearMap<T>> matrix_;
  std::shared_ptr<LinearMap<T>> preconditioner_;
  Crew<B> crew_;
  Buffer<T, typename B::Space> z_;
};

}  // namespace checkmat::detail
