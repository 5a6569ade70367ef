#pragma once

// The control flow of PCG: iterate, verify, save; on a fault, roll back.

#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include <checkmat/core/detail/default_rounding.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/solvers/detail/pcg_archive.hpp>
#include <checkmat/solvers/detail/pcg_steps.hpp>
#include <checkmat/solvers/pcg_options.hpp>

namespace checkmat::detail {

template <class S>
concept IterationSteps =
    requires(S steps, PcgState state, std::vector<double> history, Finding fault, Size n) {
      { steps.iterate(state, n, history) } -> std::same_as<Finding>;
      { steps.measure(state, true) } -> std::same_as<Finding>;
      { steps.restart(state) } -> std::same_as<Finding>;
      { steps.save(state) } -> std::same_as<Finding>;
      steps.scrub(fault, n);
      { steps.restore(state) } -> std::same_as<Finding>;
      { steps.accord() } -> std::same_as<Accord&>;
    };

/// One solve. `options` has its defaults filled in, and `archive` is null without checkpoints.
template <IterationSteps Steps>
class PcgSolve {
 public:
  PcgSolve(Steps& steps, const PcgOptions& options, const PcgState& start, PcgArchive<Steps>* archive)
      : steps_{steps},
        archive_{archive},
        options_{options},
        limit_{options.max_iterations.value_or(0)},
        state_{start},
        snapshot_{start} {
    if (options.record_history && start.iteration > 0)
      report_.history.assign(static_cast<std::size_t>(start.iteration) + 1,
                             std::numeric_limits<double>::quiet_NaN());
  }

  SolveReport run() {
    if (const Finding fault = steps_.save(state_)) return give_up(fault);
    while (true) {
      if (Finding fault = advance()) {
        if (!roll_back(fault)) return give_up(fault);
      } else if (outcome_) {
        return finish();
      } else {
        snapshot_ = state_;
        earliest_fault_ = no_row;
        tell_progress();
        if (archive_ != nullptr) archive_->offer(state_, state_.iteration >= limit_);
      }
    }
  }

 private:
  /// From one verified state to the next, or to an outcome.
  Finding advance() {
    const bool fresh = state_.convergence.fresh();
    const bool iterates = !fresh && state_.iteration < limit_;
    if (iterates) {
      if (const Finding fault = steps_.iterate(state_, next_check(), report_.history)) return fault;
    }

    // With checkpoints the limit is first passed like any check, so that a later solve can go on from it.
    const bool last = state_.iteration >= limit_ && !(iterates && archive_ != nullptr);
    bool decide = fresh || state_.stop != Stop::limit || last;
    if (!decide && steps_.settings().checking) {
      if (const Finding fault = steps_.measure(state_, false)) return fault;
      // The extra checks of a replay or a checkpoint decide nothing, so that the solve keeps to its path.
      decide =
          state_.iteration % options_.check_interval == 0 && state_.convergence.decision_due(state_.residual);
    } else if (!decide) {
      state_.residual.norm = std::sqrt(state_.scalars.residual_squared);
    }

    if (decide) {
      if (const Finding fault = steps_.measure(state_, true)) return fault;
      if (fresh && options_.record_history) report_.history = {state_.residual.norm / steps_.scale()};
      const Convergence::Advice advice = state_.convergence.advise(state_.residual);
      if (conclude(advice)) return {};
      state_.stop = Stop::limit;
      if (advice == Convergence::Advice::restart) {
        if (const Finding fault = steps_.restart(state_)) return fault;
        if (conclude(Convergence::Advice::go_on)) return {};
      }
    }
    return steps_.save(state_);
  }

  /// A replay stops to save just before the fault, so that faults in quick succession still let the solve
  /// move on.
  [[nodiscard]] Size next_check() const {
    Size scheduled = (state_.iteration / options_.check_interval + 1) * options_.check_interval;
    if (archive_ != nullptr) scheduled = least(scheduled, archive_->next_due(state_.iteration));
    return least(least(scheduled, limit_), greatest(earliest_fault_, state_.iteration + 1));
  }

  /// Goes back to the snapshot, unless the retries are spent. A fault earlier than the last shortens the
  /// replay and starts the count afresh; that can happen at most once for each iteration of the interval.
  bool roll_back(Finding& fault) {
    const bool again = state_.iteration >= earliest_fault_;
    retries_ = again ? retries_ + 1 : 1;
    earliest_fault_ = least(earliest_fault_, state_.iteration);
    steps_.scrub(fault, state_.iteration);
    fault.persistent = again;
    if (retries_ > steps_.settings().max_retries) return false;

    fault.action = Action::rolled_back;
    steps_.accord().note(fault, state_.iteration);
    fault = steps_.restore(snapshot_);
    if (fault) return false;
    report_.repeated_iterations += state_.iteration - snapshot_.iteration;
    state_ = snapshot_;
    if (std::ssize(report_.history) > state_.iteration)
      report_.history.resize(static_cast<std::size_t>(state_.iteration) + 1);
    return true;
  }

  /// Sets the outcome, if the mathematics has one.
  bool conclude(Convergence::Advice advice) {
    const auto end = [&](Outcome outcome, std::string message) {
      outcome_ = outcome;
      report_.message = std::move(message);
      return true;
    };
    const std::string when = " in iteration " + std::to_string(state_.iteration + 1);
    finite_ = std::isfinite(state_.residual.norm) && std::isfinite(state_.residual.b_norm);
    if (finite_ && advice == Convergence::Advice::converged) return end(Outcome::converged, "");
    if (!finite_ || state_.stop == Stop::overflow) {
      finite_ = false;
      return end(Outcome::breakdown,
                 state_.iteration == 0
                     ? "the matrix, b or the initial guess holds NaN or Inf, or they overflow"
                     : "the numbers overflow" + when);
    }
    if (const auto& obstacle = steps_.obstacle()) return end(obstacle->outcome, obstacle->message);
    if (state_.stop == Stop::indefinite_matrix)
      return end(Outcome::not_positive_definite, "p'Ap is not positive" + when + doubt());
    if (state_.stop == Stop::indefinite_preconditioner)
      return end(Outcome::breakdown,
                 "the preconditioner is not positive definite, as found" + when + doubt());
    if (state_.iteration >= limit_)
      return end(Outcome::max_iterations,
                 stopped_ ? "the progress callback stopped the solve" : "the iteration limit was reached");
    if (advice != Convergence::Advice::stagnated) return false;
    return end(Outcome::stagnated, state_.residual.norm > state_.residual.b_norm
                                       ? "the true residual stays larger than b: the matrix may be singular"
                                       : "rounding keeps the true residual above the tolerance");
  }

  /// Near the bottom of the range, an inner product that underflows looks like one that is not positive.
  [[nodiscard]] const char* doubt() const {
    const double tiny = sizeof(typename Steps::Value) == 8 ? 1e-280 : 1e-15;
    return steps_.scale() * tiny > 1 ? ", or b is so small that the numbers underflow" : "";
  }

  [[nodiscard]] PcgProgress progress() const {
    const Residual& residual = state_.residual;
    return {state_.iteration, residual.norm / steps_.scale(),
            residual.norm == 0 ? 0 : residual.norm / residual.b_norm};
  }

  void tell_progress() {
    if (steps_.accord().all(!options_.on_progress || options_.on_progress(progress()))) return;
    stopped_ = true;
    limit_ = state_.iteration;
  }

  SolveReport finish() {
    const Report faults = steps_.accord().log().report();
    report_.status = finite_ && steps_.settings().checking ? faults.status : Status::unchecked;
    report_.faults_detected = faults.faults_detected;
    report_.suspicions_cleared = faults.suspicions_cleared;
    report_.outcome = outcome_.value_or(Outcome::max_iterations);
    report_.iterations = state_.iteration;
    report_.residual_norm = progress().residual_norm;
    report_.relative_residual = progress().relative_residual;
    return std::move(report_);
  }

  SolveReport give_up(Finding fault) {
    fault.action = Action::gave_up;
    steps_.accord().note(fault, state_.iteration);
    report_.message = "a fault could not be repaired: " + describe(fault);
    state_.residual.norm = std::numeric_limits<double>::quiet_NaN();
    SolveReport report = finish();
    report.status = Status::failed;
    return report;
  }

  Steps& steps_;
  PcgArchive<Steps>* archive_;
  const PcgOptions& options_;
  Size limit_;
  PcgState state_;
  PcgState snapshot_;
  Size earliest_fault_ = no_row;  ///< the iteration, since the last snapshot
  int retries_ = 0;
  bool finite_ = true;
  bool stopped_ = false;
  std::optional<Outcome> outcome_;
  SolveReport report_;
};

/// Ranks that differ in any of these would take different paths, and wait for each other for ever. A
/// `diagonal` preconditioner, or none, puts other terms into the second reduction than the rest do.
inline void require_same_choices(Accord& accord, const Settings& settings, const PcgOptions& options,
                                 const PcgCheckpoints* checkpoints, bool diagonal) {
  Digest choices = 0;
  for (const Size choice :
       {static_cast<Size>(to_bits(options.rtol.value_or(0))), static_cast<Size>(to_bits(options.atol)),
        options.max_iterations.value_or(0), Size{options.check_interval}, Size{options.record_history},
        Size{settings.checking}, Size{settings.max_retries}, Size{diagonal},
        checkpoints ? checkpoints->every.value_or(0) : -1})
    choices = scramble(choices + static_cast<Digest>(choice) + 1);
  if (!accord.same(choices)) {
    throw InvalidArgument{
        "options",
        "differ between the ranks, or their checkpoints, checking or retries do, or only some "
        "have a preconditioner other than Jacobi"};
  }
}

template <Backend B, Real T>
SolveReport solve_pcg(PcgSteps<B, T>& steps, const PcgOptions& options, const T* b, T* x,
                      const PcgCheckpoints* checkpoints, const char* preconditioner) {
  const DefaultRounding rounding;
  PcgState start;
  start.scalars = steps.begin(b, x);
  start.convergence = {options.rtol.value_or(0), options.atol * steps.scale(), unit_roundoff<T>};
  std::optional<PcgArchive<PcgSteps<B, T>>> archive;
  SolveReport report = steps.carry_out([&] {
    require_same_choices(steps.accord(), steps.settings(), options, checkpoints, steps.scales());
    if (checkpoints != nullptr) archive.emplace(steps, *checkpoints, options, preconditioner).resume(start);
    return PcgSolve{steps, options, start, archive ? &*archive : nullptr}.run();
  });
  if (archive) archive->close(report);
  steps.accord().unify(report);
  return report;
}

}  // namespace checkmat::detail
