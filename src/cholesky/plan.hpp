#pragma once

// The solver behind Cholesky. A back end supplies, before it includes this,
//   front_policy(context), make_front_engine<T>(context, tree)
// and, unless its memory is the host's,
//   device_shortfall(context, bytes)   why so many bytes can never be had, if so

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/core/detail/default_rounding.hpp>

#include "cholesky/arguments.hpp"
#include "cholesky/checked_solve.hpp"
#include "cholesky/offer.hpp"
#include "cholesky/reports.hpp"
#include "formats/memory.hpp"

namespace checkmat::detail {

template <Backend B, Real T>
class CholeskySolver final : public CholeskyPlan<T, typename B::Space> {
 public:
  using Space = typename B::Space;

  CholeskySolver(const B& context, const RawPattern& raw, const CholeskyOptions& options)
      : context_{context}, options_{complete(options, raw.rows, sizeof(T) == 8 ? 1e-14 : 1e-5)} {
    const DefaultRounding rounding;
    const Pattern pattern = read_pattern(*Access::state(context), raw, options_);
    structure_ = std::make_unique<Structure>(pattern, options_, front_policy(context));
    Structure& s = *structure_;
    options_.permutation = {};
    double bytes = CholeskyWorkspace<B, T>::bytes_for(context, s, 0, 1);
    if constexpr (std::same_as<Space, Host>) {
      shortfall_ = memory_shortfall(bytes);
    } else {
      shortfall_ = device_shortfall(context, bytes);
    }
    if (!shortfall_) {
      engine_ = make_front_engine<T>(context, s.tree);
      s.image = TableImage{pattern,           s.tree,
                           s.layout,          make_assembly(pattern, s.tree, s.layout, options_.threads),
                           engine_->tables(), options_.threads};
      bytes = CholeskyWorkspace<B, T>::bytes_for(context, s, engine_->scratch_bytes(), 1);
    }
    s.analysis.workspace_bytes = static_cast<std::size_t>(std::min(bytes, 0x1p63));
  }

  FactorReport factor(RawArray values) override {
    const DefaultRounding rounding;
    require_array<T>(*Access::state(context_), "values", values, structure_->values);
    if (structure_->rows() == 0) return *(latest_ = empty_report<FactorReport>());
    allocate_once();
    Journal journal;
    {
      CholeskyRehearsal<B> rehearsal{context_, *structure_, [&] { return factor_targets(*work_); }};
      rehearsal.at(tables_uploaded);
      const auto flaws = Keeper<B, T>{*work_, rehearsal, journal}.take(values);
      const bool finite = flaws && flaws->not_finite == no_row;
      latest_.reset();
      work_->replayed = false;
      FactorReport report = stopped_at(
          Outcome::breakdown, flaws && !finite ? structure_->pattern().columns[flaws->not_finite] : -1);
      if (finite) {
        rehearsal.at(values_stored);
        report = Factorisation<B, T>{*work_, rehearsal, journal}.run();
        rehearsal.at(factor_stored);
      }
      journal.sum_up(report, work_->checked && finite);
      latest_ = report;
    }
    FactorReport report = *latest_;
    journal.announce(work_->settings(), "cholesky-factor");
    return report;
  }

  SolveReport solve(MatrixView<const T, Space> b, MatrixView<T, Space> x) override {
    const DefaultRounding rounding;
    require_vectors(*Access::state(context_), structure_->rows(), b, x);
    if (!latest_) throw InvalidArgument{"solve", "there is no factor yet; call factor() first"};
    if (!latest_->ok()) return without_solution(latest_->status, latest_->outcome, latest_->message);
    if (b.rows() == 0 || b.cols() == 0) return empty_report<SolveReport>();

    Journal journal;
    const SolveReport report = solve(b, x, options_, journal, true);
    journal.announce(work_->settings(), "cholesky-solve");
    return report;
  }

  SolveReport precondition(const T* b, T* x) override {
    const DefaultRounding rounding;
    const Index rows = structure_->rows();
    if (rows == 0) return empty_report<SolveReport>();
    Journal journal;
    return solve({b, rows, 1}, {x, rows, 1},
                 {.tolerance = std::numeric_limits<double>::max(), .max_refinements = 0}, journal, false);
  }

  [[nodiscard]] std::vector<Target> stored_targets() override {
    if (!work_) return {};
    return detail::stored_targets(*work_, work_->solve_seal(), work_->checked && work_->settings().checking);
  }

  [[nodiscard]] const CholeskyAnalysis& analysis() const override { return structure_->analysis; }
  [[nodiscard]] std::span<const Index> permutation() const override { return structure_->tree.permutation; }
  [[nodiscard]] bool factored() const override { return latest_ && latest_->ok(); }
  [[nodiscard]] std::size_t workspace_bytes() const override { return work_ ? work_->bytes() : 0; }

 private:
  SolveReport solve(MatrixView<const T, Space> b, MatrixView<T, Space> x, const CholeskyOptions& options,
                    Journal& journal, bool rehearse) {
    const int width = b.cols() > 1 ? sweep_width : 1;
    work_->widen(width);
    const bool checked = work_->checked && work_->settings().checking;
    SolveReport report;
    report.outcome = Outcome::converged;
    {
      CholeskyRehearsal<B> rehearsal{
          context_, *structure_,
          [&] { return rehearse ? solve_targets(*work_, width, checked) : std::vector<Target>{}; }};
      for (const CholeskyMoment moment : {tables_uploaded, values_stored, factor_stored})
        rehearsal.at(moment);
      CheckedSolve<B, T> solver{*work_, rehearsal, journal};
      for (Size first = 0; first < b.cols() && !journal.failed(); first += width) {
        const Size count = std::min<Size>(width, b.cols() - first);
        Refinement<B, T> refinement{*work_,
                                    rehearsal,
                                    options,
                                    b.block(0, first, b.rows(), count),
                                    x.block(0, first, x.rows(), count),
                                    width};
        const Attempt attempt = checked ? solver.run(refinement) : refinement.attempt(false);
        for (const ColumnTrace& column : attempt.traces()) take_worst(report, column);
      }
      if (solver.lost_factor()) {
        latest_ = stopped_at(Outcome::breakdown, -1);
        journal.sum_up(*latest_, true);
      }
    }
    if (journal.failed()) report = without_solution(Status::failed, Outcome::breakdown, {});
    journal.sum_up(report, checked && report.outcome != Outcome::breakdown);
    return report;
  }

  void allocate_once() {
    if (work_) return;
    const std::string need = "the factorisation, with " + std::to_string(analysis().factor_nonzeros) +
                             " nonzeros in " + std::to_string(analysis().workspace_bytes) + " bytes, ";
    if (shortfall_) throw OutOfMemory{"out of memory: " + need + *shortfall_};
    try {
      work_ = std::make_unique<CholeskyWorkspace<B, T>>(context_, *structure_, *engine_);
    } catch (const OutOfMemory&) {
      throw OutOfMemory{"out of memory: " + need + "needs more than is free on " + context_.name()};
    }
  }

  /// The report on a problem with no elements.
  template <class R>
    requires std::same_as<R, FactorReport> || std::same_as<R, SolveReport>
  [[nodiscard]] R empty_report() const {
    R report;
    report.outcome = Outcome::converged;
    Journal{}.sum_up(report, Access::state(context_)->settings.checking);
    return report;
  }

  B context_;
  CholeskyOptions options_;
  std::unique_ptr<Structure> structure_;
  std::optional<std::string> shortfall_;
  std::unique_ptr<FrontEngine<T>> engine_;
  std::unique_ptr<CholeskyWorkspace<B, T>> work_;
  std::optional<FactorReport> latest_;
};

}  // namespace checkmat::detail
