#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <vector>

#include "campaign.hpp"
#include "cli/commands.hpp"
#include "cli/device.hpp"
#include "cli/input.hpp"
#include "cli/solver.hpp"
#include "reference.hpp"
#include "subject.hpp"

namespace checkmat::cli {
namespace {

template <Backend B, Real T>
class PcgCampaign {
 public:
  PcgCampaign(const B& context, const CsrMatrix<T>& a, const Options& options)
      : context_{context},
        a_{&a},
        options_{&options},
        subject_{context, a, options},
        settings_{pcg_options(options)},
        host_b_{row_sums(a)},
        host_x_(host_b_.size()),
        b_{upload(context, host_b_)},
        zero_{upload(context, host_x_)},
        x_{allocate<T>(context, a.rows)} {}

  Exit run(Console& console) {
    const SolveReport first = solve().report;
    if (first.status != Status::failed && !first.ok()) {
      console.note("a campaign needs a problem that converges without faults, but this one ends " +
                   std::string{to_string(first.outcome)} + ": " + first.message);
      return Exit::not_converged;
    }
    adopt_reference(first);
    const bool right = first.ok() && residual(*a_, host_x_, host_b_).norm <= tolerance_;
    if (!passes_without_faults(first.status, right, *options_, console)) return Exit::found_wrong;
    fault_free_milliseconds_ =
        quantile({solve().milliseconds, solve().milliseconds, solve().milliseconds}, 0.5);

    Json summary = run_trials(*options_, subject_.offered(pcg_sites), console,
                              [this](const FaultOptions& faults, Size) { return attempt(faults); });
    if (unconverged_ > 0 && !options_->no_check) {
      console.note("solves that a fault kept from converging, but that did not end `failed`: " +
                   std::to_string(unconverged_));
    }
    const double share = static_cast<double>(within_budget_) / static_cast<double>(transient_);
    summary.update({{"unconverged", unconverged_},
                    {"transient_within_budget", transient_ > 0 ? Json(share) : Json{}},
                    {"iteration_budget", budget()},
                    {"fault_free_iterations", iterations_},
                    {"fault_free_milliseconds", fault_free_milliseconds_},
                    {"check_interval", settings_.check_interval},
                    {"preconditioner", options_->preconditioner}});
    summary.update(setting(*options_, subject_.op()));
    return conclude(summary, console);
  }

 private:
  using Vector = Buffer<T, typename B::Space>;

  struct Result {
    SolveReport report;
    double milliseconds = 0;
  };

  /// Leaves x in host_x_.
  Result solve() {
    if (!pcg_) pcg_.emplace(subject_.op(), *a_, *options_, settings_);
    checkmat::copy(context_, zero_, x_);
    context_.synchronize();
    const Stopwatch watch;
    Result result{.report = pcg_->solve(b_, x_)};
    result.milliseconds = 1e3 * watch.seconds();
    checkmat::copy(context_, x_, host_x_);
    return result;
  }

  /// The allowance for rounding comes from the fault-free x, so that a corrupt x cannot widen its own.
  void adopt_reference(const SolveReport& fault_free) {
    reference_x_ = host_x_;
    iterations_ = fault_free.iterations;
    const double rtol = settings_.rtol.value_or(std::same_as<T, double> ? 1e-8 : 1e-5);
    const long double b_norm = residual(*a_, std::vector<T>(host_b_.size()), host_b_).norm;
    tolerance_ =
        std::max<long double>(rtol * b_norm, settings_.atol) + residual(*a_, host_x_, host_b_).rounding;
    // A solve that a fault has derailed need not run to the usual limit of 10 n iterations.
    settings_.max_iterations = options_->max_iterations.value_or(4 * budget());
    pcg_.reset();
  }

  [[nodiscard]] Size budget() const { return iterations_ + iterations_ / 10 + settings_.check_interval; }

  std::optional<Trial> attempt(FaultOptions faults) {
    faults.window = std::max<Size>(iterations_, 1);
    if (!pcg_) pcg_.emplace(subject_.op(), *a_, *options_, settings_);
    Result result;
    const bool fired = subject_.strike(faults, [&] { result = solve(); });
    const SolveReport& report = result.report;
    const bool may_linger = faults.persistent || !report.ok() || faults.site == Site::preconditioner ||
                            faults.site == Site::checksum;
    if (subject_.heal() || may_linger) pcg_.reset();
    if (!fired) return std::nullopt;

    const bool right =
        report.ok() && (host_x_ == reference_x_ || residual(*a_, host_x_, host_b_).norm <= tolerance_);
    const Size work = report.iterations + report.repeated_iterations;
    transient_ += faults.persistent ? 0 : 1;
    within_budget_ += !faults.persistent && right && work <= budget() ? 1 : 0;
    unconverged_ += report.status != Status::failed && !report.ok() ? 1 : 0;
    std::string ending{to_string(report.status)};
    if (report.status != Status::failed) ending.append("/").append(to_string(report.outcome));
    return Trial{.verdict = judge(report.status, report.ok(), right),
                 .groups = {{faults.persistent ? "persistent_endings" : "transient_endings", ending}},
                 .costs = {{"extra_iterations", static_cast<double>(work - iterations_)},
                           {"extra_milliseconds", result.milliseconds - fault_free_milliseconds_}}};
  }

  B context_;
  const CsrMatrix<T>* a_;
  const Options* options_;
  Subject<B, T> subject_;
  PcgOptions settings_;
  std::optional<Solver<B, T>> pcg_;
  std::vector<T> host_b_, host_x_, reference_x_;
  Vector b_, zero_, x_;

  Size iterations_ = 0;
  long double tolerance_ = 0;
  double fault_free_milliseconds_ = 0;
  Size transient_ = 0;
  Size within_budget_ = 0;
  Size unconverged_ = 0;
};

}  // namespace

Exit pcg_campaign(const Options& options, Console& console) {
  return on_device(options, console, [&]<Backend B, Real T>(B& context, T) {
    const auto a = load_matrix<T>(options.matrix, console);
    console.status("solving without faults");
    return PcgCampaign<B, T>{context, a, options}.run(console);
  });
}

}  // namespace checkmat::cli
