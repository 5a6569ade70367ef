#include "solve.hpp"

#include <cstddef>
#include <string>
#include <vector>

#include "commands.hpp"
#include "input.hpp"

namespace checkmat::cli {
namespace {

template <Real T, Backend B>
Exit solve_on(B& context, const Options& options, Console& console) {
  const auto a = load_matrix<T>(options.matrix, console);
  const auto b = upload(context, options.right ? load_vector<T>(*options.right, a.rows) : row_sums(a));
  const auto guess = options.guess ? load_vector<T>(*options.guess, a.cols)
                                   : std::vector<T>(static_cast<std::size_t>(a.cols));

  console.status("solving");
  context.on_event([&console](const Event& event) { console.event(event); });
  const Stopwatch setup;
  const SparseOperator op{context, a.view(), options.sparse};
  Solver pcg{op, a, options, with_progress(pcg_options(options), console)};
  auto x = upload(context, guess);
  Solved solved{.rows = a.rows, .setup_seconds = setup.seconds()};

  std::shared_ptr<Injector> injector;
  if (options.inject) {
    FaultOptions faults = options.faults;
    faults.window = fault_window(options, [&](const PcgOptions& probe) {
      auto spare = upload(context, guess);
      return Solver{op, a, options, probe}.solve(b, spare);
    });
    injector = std::make_shared<Injector>(faults);
    context.set_injector(injector);
  }
  const Stopwatch solving;
  solved.report = pcg.solve(b, x, checkpoints_of(options));
  solved.solve_seconds = solving.seconds();
  solved.injected = injector ? injector->faults_injected() : 0;
  if (solved.report.ok() && options.output) write_vector(*options.output, download(context, x));
  print_solve(solved, setting(options, op), options, console);
  return exit_for(solved.report);
}

}  // namespace

void print_solve(const Solved& solved, const Json& setting, const Options& options, Console& console) {
  const SolveReport& report = solved.report;
  for (const std::string& warning : report.warnings) console.note(warning);
  if (report.status != Status::failed) note_missing_faults(options, solved.injected, console);
  if (!report.ok()) console.note(report.message + (options.output ? "; x was not written" : ""));

  Json summary{{"status", to_string(report.status)},
               {"outcome", to_string(report.outcome)},
               {"iterations", report.iterations},
               {"repeated_iterations", report.repeated_iterations},
               {"relative_residual", report.relative_residual},
               {"residual_norm", report.residual_norm},
               {"faults_injected", solved.injected},
               {"faults_detected", report.faults_detected}};
  if (options.checkpoint)
    summary.update({{"resumed_from", report.resumed_from}, {"warnings", report.warnings}});
  summary.update(setting);
  summary.update({{"rows", solved.rows},
                  {"method", "pcg"},
                  {"preconditioner", options.preconditioner},
                  {"setup_seconds", solved.setup_seconds},
                  {"solve_seconds", solved.solve_seconds},
                  {"output", report.ok() && options.output ? Json(*options.output) : Json{}},
                  {"events", console.events()}});
  if (!report.ok()) summary["message"] = report.message;
  console.result(summary);
}

Exit pcg_solve(const Options& options, Console& console) {
  if (options.faults.site == Site::halo || options.faults.site == Site::reduction)
    throw InvalidArgument{"--site",
                          std::string{to_string(*options.faults.site)} + " exists only under mpirun"};
  return on_device(options, console,
                   [&]<Real T>(Backend auto& context, T) { return solve_on<T>(context, options, console); });
}

}  // namespace checkmat::cli
