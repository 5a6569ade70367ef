#include <concepts>
#include <string>

#include "cli/commands.hpp"
#include "cli/device.hpp"
#include "fault_free.hpp"
#include "struck.hpp"

namespace checkmat::cli {
namespace {

/// A and B, three copies of C, and the two doubles of each element's reference.
double bytes_needed(const GemmProblem& problem) {
  const double width = width_in_bits(problem.storage) / 8.0;
  return width * static_cast<double>(problem.depth) * static_cast<double>(problem.rows + problem.cols) +
         (3 * width + 16) * static_cast<double>(problem.rows * problem.cols);
}

template <Backend B>
Exit campaign_on(const B& context, const Options& options, Console& console) {
  const Stopwatch watch;
  console.status("preparing the operands");
  const GemmProblem problem = gemm_problem(options);
  if (std::same_as<B, Cpu>) require_host_memory(options.matrix, bytes_needed(problem));
  GemmSubject subject{context, problem, options};
  const Product first = subject.multiply();

  Json summary;
  if (options.fault_free) {
    summary = run_without_faults(subject, options, console);
  } else {
    console.status("computing the reference");
    StruckProducts products{subject, options, console};
    if (!products.prepare(first.report.status)) return Exit::found_wrong;
    summary = options.trials_per_bit ? products.sweep_bits(*options.trials_per_bit)
                                     : products.strike_everywhere(first.checksums > 0);
  }
  summary["setup_seconds"] = watch.seconds() - summary.at("seconds").get<double>();
  summary.update(dense_setting(options, context, first.checksums));
  summary.update({{"rows", problem.rows},
                  {"cols", problem.cols},
                  {"depth", problem.depth},
                  {"alpha", problem.alpha},
                  {"beta", problem.beta},
                  {"async", options.async}});

  const Exit exit = conclude(summary, console);
  const Size false_alarms = summary.value("false_alarms", Size{0});
  if (false_alarms == 0) return exit;
  console.note("fault-free products that were not clean: " + std::to_string(false_alarms));
  return Exit::found_wrong;
}

}  // namespace

Exit gemm_campaign(const Options& options, Console& console) {
  return with_context(options, console, [&]<Backend B>(B& context) {
    Options complete = options;
    // Quick on each device, yet large enough to be checked by checksums.
    if (options.matrix.empty()) complete.matrix = std::same_as<B, Cpu> ? "normal:256" : "normal:2048";
    return campaign_on(context, complete, console);
  });
}

}  // namespace checkmat::cli
