#include "cholesky.hpp"

#include <concepts>
#include <limits>
#include <memory>
#include <string>
#include <utility>

#include "commands.hpp"
#include "input.hpp"

namespace checkmat::cli {
namespace {

/// The faults are dealt out between the phases, so that the whole solve meets as many as were asked for.
struct Faults {
  explicit Faults(const Options& options) {
    const int count = options.inject ? options.faults.count : 0;
    FaultOptions plan = options.faults;
    plan.count = options.phase == "factor" ? count : (count + 1) / 2;
    if (options.phase == "solve" || plan.site == Site::vector) plan.count = 0;
    if (plan.count > 0) of_factor = std::make_shared<Injector>(plan);
    plan.count = count - plan.count;
    plan.seed = ~plan.seed;
    if (plan.count > 0) of_solve = std::make_shared<Injector>(plan);
  }

  [[nodiscard]] Size injected() const {
    return (of_factor ? of_factor->faults_injected() : 0) + (of_solve ? of_solve->faults_injected() : 0);
  }

  std::shared_ptr<Injector> of_factor, of_solve;
};

/// One report for both phases. There is no solve without a factor.
SolveReport merged(const FactorReport& factored, std::invocable auto solve) {
  SolveReport report;
  if (factored.ok()) {
    report = solve();
    report.status = worse(report.status, factored.status);
  } else {
    report.status = factored.status;
    report.outcome = factored.outcome;
    report.message = factored.message;
    report.residual_norm = report.relative_residual = report.backward_error =
        std::numeric_limits<double>::quiet_NaN();
  }
  report.faults_detected += factored.faults_detected;
  return report;
}

template <Real T, Backend B>
Exit factor_and_solve(B& context, const Options& options, Console& console) {
  using Space = typename B::Space;
  const auto a = load_matrix<T>(options.matrix, console);
  const auto host_b =
      options.right ? load_columns<T>(*options.right, a.rows) : DenseMatrix<T>{a.rows, 1, row_sums(a)};
  const auto b = upload(context, host_b.values);
  auto x = allocate<T>(context, b.size());
  const Faults faults{options};
  context.on_event([&console](const Event& event) { console.event(event); });

  console.status("analysing");
  const Stopwatch analysing;
  auto cholesky =
      blaming(options.matrix, [&] { return Cholesky{context, a.view(), cholesky_options(options)}; });
  const double analysis_seconds = analysing.seconds();

  console.status("factoring");
  context.set_injector(faults.of_factor);
  const Stopwatch factoring;
  const FactorReport factored = blaming(options.matrix, [&] { return cholesky.factor(a.view().values); });
  const double factor_seconds = factoring.seconds();

  console.status("solving");
  context.set_injector(faults.of_solve);
  const Stopwatch solving;
  const SolveReport report = merged(factored, [&] {
    return cholesky.solve(MatrixView<const T, Space>{b.data(), a.rows, host_b.cols},
                          MatrixView<T, Space>{x.data(), a.rows, host_b.cols});
  });
  const double solve_seconds = solving.seconds();

  const bool failed = report.status == Status::failed;
  if (factored.ok() && !failed) note_missing_faults(options, faults.injected(), console);
  if (!report.ok()) console.note(report.message + (options.output ? "; x was not written" : ""));
  const bool written = report.ok() && options.output;
  if (written) write_dense(*options.output, DenseMatrix<T>{a.rows, host_b.cols, download(context, x)});

  Json summary{{"status", to_string(report.status)},
               {"outcome", to_string(report.outcome)},
               {"col", factored.col < 0 ? Json{} : Json(factored.col)},
               {"iterations", report.iterations},
               {"backward_error", report.backward_error},
               {"relative_residual", report.relative_residual},
               {"residual_norm", report.residual_norm},
               {"logdet", factored.ok() && !failed ? Json(factored.logdet) : Json{}},
               {"faults_injected", faults.injected()},
               {"faults_detected", report.faults_detected}};
  summary.update(setting(options, cholesky));
  summary.update({{"right_hand_sides", host_b.cols},
                  {"analysis_seconds", analysis_seconds},
                  {"factor_seconds", factor_seconds},
                  {"solve_seconds", factored.ok() ? Json(solve_seconds) : Json{}},
                  {"output", written ? Json(*options.output) : Json{}},
                  {"events", console.events()}});
  if (!report.ok()) summary["message"] = report.message;
  console.result(summary);
  if (failed) return Exit::failed;
  return report.ok() ? Exit::usable : Exit::not_converged;
}

}  // namespace

Exit cholesky_solve(const Options& options, Console& console) {
  return on_device(options, console, [&]<Real T>(Backend auto& context, T) {
    return factor_and_solve<T>(context, options, console);
  });
}

}  // namespace checkmat::cli
