#pragma once

// PCG's iterations over several ranks. As without checks, each has two reductions: pᵀq, and then rᵀr, rᵀz and
// zᵀq at once. A rank checks its own terms before they go in, and its verdict rides with them, so all ranks
// learn of a fault in the same reduction.

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/solvers/detail/maps.hpp>
#include <checkmat/solvers/detail/staged_iterations.hpp>

namespace checkmat::detail {

template <Backend B, Real T>
class SpreadIterations final : public StagedIterations<B, T> {
 public:
  /// Without a `preconditioner`, M is the diagonal, or the identity if that is null too.
  SpreadIterations(const B& context, const std::shared_ptr<LinearMap<T>>& matrix,
                   const std::shared_ptr<LinearMap<T>>& preconditioner,
                   std::shared_ptr<Diagonal<B, T>> diagonal)
      : StagedIterations<B, T>{
            context, matrix,
            preconditioner ? preconditioner : Maps<B, T>::scaling(context, matrix->rows(), diagonal)},
        scales_{!preconditioner},
        diagonal_{std::move(diagonal)} {}

  Finding iterate(PcgData<T>& data, Accord& accord, PcgState& state, Size until,
                  std::vector<double>* history) override {
    const double goal = state.convergence.goal();
    Finding waiting;  // of the last direction, for the next reduction
    while (state.iteration < until && state.stop == Stop::limit) {
      const Applied q = this->multiply(data, accord.log(), state);
      const PcgAdvance<T> advance{data, state.scalars, q.digest, this->checking()};
      StagedResult step = this->crew().run(MeasurePhase<PcgAdvance<T>>{advance});
      const Share all = accord.combine(
          {.sums = {step.along_q.value}, .fault = first_of(std::exchange(waiting, {}), q.fault, step)});
      if (all.fault) return all.fault;
      step.along_q = agreed(all.sums[0]);
      state.stop = stop_for(step.along_q.value, Stop::indefinite_matrix);
      if (state.stop != Stop::limit) break;

      const Finding fault = scales_ ? step_and_scale(advance, step, accord, state, waiting)
                                    : step_and_turn(advance, step, accord, state, waiting);
      if (fault) return fault;
      if (state.scalars.residual_squared <= goal * goal) state.stop = Stop::goal;
      this->count(data, state, history);
    }
    return this->checking() ? accord.agree(waiting) : Finding{};
  }

  Finding restart(const PcgData<T>& data, Accord& accord, PcgState& state) override {
    Finding waiting;
    const Finding fault = turn(data, accord, state, {.turn = Turn::restart}, waiting);
    return fault ? fault : accord.agree(waiting);
  }

 private:
  using Bend = typename StagedIterations<B, T>::Bend;

  /// A sum over the ranks, with the shadow that guards it from here on.
  [[nodiscard]] static Dot<true> agreed(double sum) { return {sum, 3 * sum, std::fabs(sum)}; }

  [[nodiscard]] static Finding first_of(const Finding& earlier, const Finding& map,
                                        const StagedResult& pass) {
    if (earlier) return earlier;
    return map ? map : finding_for(pass.evidence);
  }

  // In the rest, `waiting` goes into the reduction, and becomes what is found after it.

  Finding step_and_scale(const PcgAdvance<T>& advance, const StagedResult& measured, Accord& accord,
                         PcgState& state, Finding& waiting) {
    FusedScaling<T> scaling{diagonal_ ? diagonal_->inverse() : InverseDiagonal<T>{}, this->z(),
                            advance.d.strikes};
    scaling.strikes.stage = this->preconditioner_stage;
    const StagedResult step = this->crew().run(ScalingPhase<T>{advance, measured, scaling});
    waiting = finding_for(step.evidence);
    return conclude(this->turn_program(advance.d, state, {.digest = step.z_digest}, {.turn = Turn::classic}),
                    step, accord, state, waiting);
  }

  Finding step_and_turn(const PcgAdvance<T>& advance, const StagedResult& measured, Accord& accord,
                        PcgState& state, Finding& waiting) {
    const StagedResult step = this->crew().run(StepPhase<PcgAdvance<T>>{advance, measured});
    state.scalars = step.scalars;
    waiting = finding_for(step.evidence);
    return turn(advance.d, accord, state, {Turn::flexible, advance.q_digest, measured.along_q}, waiting);
  }

  Finding turn(const PcgData<T>& data, Accord& accord, PcgState& state, const Bend& bend, Finding& waiting) {
    const Applied z = waiting ? Applied{} : this->precondition(data, accord.log(), state);
    const PcgTurn<T> program = this->turn_program(data, state, z, bend);
    const StagedResult measured = this->crew().run(MeasurePhase<PcgTurn<T>>{program});
    waiting = first_of(waiting, z.fault, measured);
    return conclude(program, measured, accord, state, waiting);
  }

  /// The second reduction, and the new direction.
  Finding conclude(const PcgTurn<T>& program, StagedResult step, Accord& accord, PcgState& state,
                   Finding& waiting) {
    const Share all =
        accord.combine({.sums = {step.scalars.rho.value, step.along_q.value, step.scalars.residual_squared},
                        .fault = waiting});
    if (all.fault) return all.fault;
    step.scalars.rho = agreed(all.sums[0]);
    step.along_q = agreed(all.sums[1]);
    if (program.turn != Turn::restart) step.scalars.residual_squared = all.sums[2];

    step = this->crew().run(StepPhase<PcgTurn<T>>{program, step});
    state.scalars = step.scalars;
    state.stop = stop_for(all.sums[0], Stop::indefinite_preconditioner);
    waiting = finding_for(step.evidence);
    return {};
  }

  bool scales_;
  std::shared_ptr<Diagonal<B, T>> diagonal_;
};

}  // namespace checkmat::detail
