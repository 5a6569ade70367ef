#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <checkmat/core/matrix_view.hpp>

#include "cholesky/host_sweeps.hpp"
#include "cholesky/rehearsal.hpp"
#include "cholesky/reports.hpp"
#include "cholesky/workspace.hpp"

namespace checkmat::detail {

/// One try at up to `sweep_width` right-hand sides.
struct Attempt {
  std::array<ColumnTrace, sweep_width> columns{};
  Size count = 0;
  Digest digest = 1;        ///< of every x on the way; from 0, a first x of zeros would leave no trace
  Digest first_digest = 0;  ///< after the first pass
  bool cut_short = false;   ///< after the first pass, which was in doubt

  // Stored data that did not match its digest. The attempt then ended at once.
  bool tables = false;
  bool values = false;
  bool exponents = false;
  bool panels = false;

  [[nodiscard]] bool damaged() const { return tables || values || exponents || panels; }
  [[nodiscard]] std::span<const ColumnTrace> traces() const {
    return {columns.data(), static_cast<std::size_t>(count)};
  }

  /// Whether it has the bits of an earlier one, as far as that one went.
  [[nodiscard]] bool repeats(const Attempt& earlier) const {
    return earlier.digest == (earlier.cut_short ? first_digest : digest);
  }

  [[nodiscard]] bool converged() const {
    return std::ranges::all_of(traces(),
                               [](const ColumnTrace& c) { return c.outcome == Outcome::converged; });
  }

  /// The worst of the errors that judge the sweeps.
  [[nodiscard]] double sweep_error() const {
    Largest worst;
    for (const ColumnTrace& column : traces()) {
      worst.add(column.first_error);
      worst.add(column.last_error);
    }
    return worst.value();
  }
};

/// Solves with the factor, and refines until the backward error is met or no longer halves. No verdict on the
/// hardware is in here.
template <Backend B, Real T>
class Refinement {
 public:
  using Space = typename B::Space;

  Refinement(CholeskyWorkspace<B, T>& work, CholeskyRehearsal<B>& rehearsal, const CholeskyOptions& options,
             MatrixView<const T, Space> b, MatrixView<T, Space> x, int width)
      : work_{&work}, rehearsal_{&rehearsal}, options_{&options}, b_{b}, x_{x}, width_{width} {}

  /// It is cut short if the first pass leaves an error above `doubt`.
  Attempt attempt(bool checked, double doubt = std::numeric_limits<double>::infinity()) {
    Attempt attempt{.count = b_.cols()};
    for (Size step = 0; !std::ranges::all_of(attempt.traces(), &ColumnTrace::done); ++step) {
      attempt.cut_short = step == 1 && attempt.sweep_error() > doubt;
      if (attempt.cut_short) break;
      const PassResult result = pass(attempt, step > 0, checked);
      if (checked) {
        attempt.tables = result.table_damage != 0;
        if (attempt.tables) return attempt;
        attempt.values = result.stored.values != work_->values_digest;
        attempt.exponents = result.stored.exponents != work_->scaling.exponents;
        attempt.panels = result.stored.damaged_panels != 0;
        if (attempt.damaged()) return attempt;
      }
      each_open(attempt, [&](int lane, bool /*first*/) {
        attempt.digest = scramble(attempt.digest) + result.columns[lane].solution.digest;
        judge(attempt.columns.at(static_cast<std::size_t>(lane)), result.columns[lane], step);
      });
      if (step == 0) attempt.first_digest = attempt.digest;
    }
    return attempt;
  }

  /// Straight after a checked attempt that found the factor whole: another, whose sweeps the host makes, and
  /// which keeps its vectors elsewhere.
  Attempt second_opinion() {
    elsewhere_ = allocate<T>(work_->context(), Size{width_} * work_->structure().rows());
    work_->runtime().zero(elsewhere_.data(), elsewhere_.size_bytes());
    const Attempt second = attempt(true);
    elsewhere_ = {};
    return second;
  }

 private:
  [[nodiscard]] bool on_host() const { return elsewhere_.size() > 0; }

  static void each_open(const Attempt& attempt, std::invocable<int, bool> auto&& body) {
    bool first = true;
    for (int lane = 0; lane < attempt.count; ++lane) {
      if (!attempt.columns.at(static_cast<std::size_t>(lane)).done) body(lane, std::exchange(first, false));
    }
  }

  template <class U>
    requires Real<std::remove_const_t<U>>
  static Column<U> column(MatrixView<U, Space> matrix, int lane) {
    return {matrix.data() + matrix.offset(0, lane), matrix.offset(1, 0)};
  }

  PassResult pass(const Attempt& attempt, bool refining, bool checked) {
    auto& work = *work_;
    const Structure& s = work.structure();
    T* const swept = on_host() ? elsewhere_.data() : work.vectors.data();
    const auto residual = [&](int lane) { return work.residuals.data() + Size{lane} * s.rows(); };
    if (!checked) work.runtime().zero(work.pass.data(), sizeof(Digest));
    each_open(attempt, [&](int lane, bool first) {
      work.crew().enqueue(BeginPass<T>{checked && first ? work.solve_seal() : TableSeal{},
                                       work.pattern(),
                                       work.exponents.data(),
                                       column(b_, lane),
                                       refining ? residual(lane) : nullptr,
                                       {swept + lane, width_},
                                       work.pass.data(),
                                       lane});
    });

    sweep(checked);
    each_open(attempt, [&](int lane, bool first) {
      work.crew().enqueue(EndPass<T>{work.pattern(),
                                     work.matrix(),
                                     work.exponents.data(),
                                     column(b_, lane),
                                     column(x_, lane),
                                     {swept + lane, width_},
                                     residual(lane),
                                     work.pass.data(),
                                     lane,
                                     refining,
                                     checked && first ? work.seen.data() : nullptr,
                                     work.records.data(),
                                     s.fronts(),
                                     s.values});
    });
    return work.crew().fetch(work.pass.data());
  }

  void sweep(bool checked) {
    auto& work = *work_;
    if (on_host()) {
      std::vector<T> swept = download(work.context(), elsewhere_);
      HostSweeps<T>{work.structure(), work.store_reader()}.solve(swept, width_);
      checkmat::copy(work.context(), swept, elsewhere_);
      return;
    }
    if (checked) work.runtime().zero(work.seen.data(), work.seen.size_bytes());
    const Sweeping<T> data{.tables = work.fronts(),
                           .store = work.store.data(),
                           .width = width_,
                           .x = work.vectors.data(),
                           .passed = work.vectors.data() + Size{width_} * work.structure().rows(),
                           .seen = checked ? work.seen.data() : nullptr,
                           .damage = &work.pass.data()->table_damage};
    rehearsal_->at(before_forward);
    work.engine().forward(data);
    rehearsal_->at(before_backward);
    work.engine().backward(data);
    rehearsal_->at(after_backward);
  }

  /// ‖r‖ / (‖A‖·‖x‖ + ‖b‖), where the product may be past the range of a double. NaN if x or b is not finite.
  static double backward_error(Largest r, double norm, Largest x, Largest b) {
    if (!is_finite(x.value()) || !is_finite(b.value())) return std::numeric_limits<double>::quiet_NaN();
    if (r.value() == 0) return 0;
    const auto wide = static_cast<long double>(std::min(norm, std::numeric_limits<double>::max()));
    return static_cast<double>(r.value() / (wide * x.value() + b.value()));
  }

  void judge(ColumnTrace& trace, const ColumnResult& result, Size step) const {
    const auto& [shift, solution, residual] = result;
    const Scaling& scaling = work_->scaling;
    const double error = backward_error(residual.r, scaling.norm, solution.x, solution.b);
    if (step == 0) {
      trace.tiny = solution.b.value() > 0 && (shift - scaling.highest < -960 ||
                                              shift + scaling.lowest < std::numeric_limits<T>::min_exponent +
                                                                           std::numeric_limits<T>::digits);
      // A scaled solution that is itself so large is in doubt.
      const bool overflowed = !is_finite(error) && solution.swept.value() < 1 / std::pow(unit_roundoff<T>, 2);
      trace.out_of_range = overflowed || !is_finite(solution.b.value());
    }
    // The factor is of one triangle, and the residual of both.
    const double excess =
        backward_error(residual.scaled_r, scaling.scaled_norm, solution.scaled_x, solution.scaled_b) -
        (scaling.asymmetry > 0 ? scaling.asymmetry / scaling.scaled_norm : 0);
    trace.last_error = trace.out_of_range || excess < 0 ? 0 : excess;
    if (step == 0) trace.first_error = trace.last_error;
    trace.done = true;
    trace.singular = error <= options_->tolerance && residual.scaled_r.value() > solution.scaled_b.value();
    if (error <= options_->tolerance && !trace.singular) {
      trace.outcome = Outcome::converged;
    } else if (!is_finite(error)) {
      trace.outcome = Outcome::breakdown;
    } else if (error > trace.backward_error / 2) {
      trace.outcome = Outcome::stagnated;
    } else {
      trace.done = step == options_->max_refinements;
    }
    trace.refinements = step;
    trace.backward_error = error;
    trace.residual_norm = std::sqrt(residual.r_squares) * (solution.b.value() > 0 ? solution.b.value() : 1);
    trace.relative_residual =
        solution.b.value() == 0 ? 0 : std::sqrt(residual.r_squares / residual.b_squares);
  }

  CholeskyWorkspace<B, T>* work_;
  CholeskyRehearsal<B>* rehearsal_;
  const CholeskyOptions* options_;
  MatrixView<const T, Space> b_;
  MatrixView<T, Space> x_;
  int width_;
  Buffer<T, Space> elsewhere_;
};

}  // namespace checkmat::detail
