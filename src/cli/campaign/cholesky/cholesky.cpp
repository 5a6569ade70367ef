#include "cli/cholesky.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "cli/campaign/subject.hpp"
#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "recoveries.hpp"
#include "subject.hpp"

namespace checkmat::cli {
namespace {

/// A and ¾A, whose factors differ in every element that is not zero, even after a scaling by powers of two.
template <Real T>
Systems<T> systems_of(const CsrMatrix<T>& a, std::uint64_t seed) {
  CsrMatrix<T> scaled = a;
  for (T& value : scaled.values) value *= T{0.75};
  return {System{a, seed}, System{std::move(scaled), ~seed}};
}

template <Backend B, Real T>
class CholeskyCampaign {
 public:
  CholeskyCampaign(const B& context, const CsrMatrix<T>& a, const Options& options)
      : options_{&options},
        systems_{systems_of(a, options.faults.seed)},
        subject_{context, systems_, cholesky_options(options), !options.no_check} {
    if (options.no_check || options.faults.persistent) return;
    CholeskyOptions one_pass = cholesky_options(options);
    one_pass.max_refinements = 0;
    unprotected_.emplace(context, systems_, one_pass, false);
  }

  Exit run(Console& console) {
    if (const Exit exit = run_without_faults(console); exit != Exit::usable) return exit;
    Json summary =
        run_trials(*options_, {phase("factor", factor_sites), phase("solve", cholesky_sites)}, console);
    summary.update(recoveries_.json());
    summary.update({{"fault_free_factor_milliseconds", factor_milliseconds_},
                    {"fault_free_solve_milliseconds", solve_milliseconds_}});
    summary.update(setting(*options_, subject_.cholesky()));
    return conclude(summary, console);
  }

 private:
  static constexpr bool fp64 = std::same_as<T, double>;
  static constexpr double floor = fp64 ? 1e-10 : 1e-2;
  static constexpr double logdet_limit = fp64 ? 1e-10 : 1e-3;
  static constexpr double rounding = 0x1p-51;  // by which a backward error evaluated in FP64 may be off

  Phase phase(const char* name, std::span<const Site> sites) {
    Phase phase{name, {sites.begin(), sites.end()}, [this, name](const FaultOptions& faults, Size) {
                  return attempt(name, faults);
                }};
    if (options_->no_check)
      std::erase_if(phase.sites,
                    [](Site site) { return site == Site::checksum || site == Site::matrix_index; });
    return phase;
  }

  /// The first turn of each system gives its reference, and the others are timed.
  Exit run_without_faults(Console& console) {
    std::vector<double> factor_times;
    std::vector<double> solve_times;
    for (std::size_t turn = 0; turn < systems_.size() + 5; ++turn) {
      system_ = 1 - system_;
      const Answer answer = subject_.strike_factor(system_, std::nullopt).value_or(Answer{});
      if (answer.status != Status::failed && !answer.ok()) {
        console.note("a campaign needs a problem that converges without faults, but this one ends " +
                     std::string{to_string(answer.outcome)} + ": " + answer.message);
        return Exit::not_converged;
      }
      if (turn < systems_.size()) {
        systems_.at(system_).adopt(subject_.x(), answer.logdet.value_or(0));
      } else {
        factor_times.push_back(answer.factor_milliseconds);
        solve_times.push_back(answer.solve_milliseconds);
      }
      const bool right = answer.ok() && verdict(answer) != Verdict::silently_wrong;
      if (!passes_without_faults(answer.status, right, *options_, console)) return Exit::found_wrong;
    }
    factor_milliseconds_ = quantile(factor_times, 0.5);
    solve_milliseconds_ = quantile(solve_times, 0.5);
    return Exit::usable;
  }

  [[nodiscard]] bool has_wrong_logdet(const Answer& answer) const {
    return answer.logdet && systems_.at(system_).logdet_error(*answer.logdet) > logdet_limit;
  }

  [[nodiscard]] Verdict verdict(const Answer& answer) const {
    // The caller has it before the solve, whatever that goes on to find.
    if (has_wrong_logdet(answer)) return Verdict::silently_wrong;
    const bool vouched_for = answer.status == Status::clean || answer.status == Status::corrected;
    if (!answer.ok()) return vouched_for ? Verdict::silently_wrong : Verdict::failed;
    const double tolerance = options_->rtol.value_or(fp64 ? 1e-14 : 1e-5);
    return judge(answer.status, true,
                 systems_.at(system_).backward_error(subject_.x()) <= tolerance + rounding);
  }

  std::optional<Answer> strike(CholeskySubject<B, T>& subject, bool in_factor,
                               const FaultOptions& faults) const {
    return in_factor ? subject.strike_factor(system_, faults) : subject.strike_solve(system_, faults);
  }

  /// The backward error that the same faults leave with no check and no refinement; infinite if they leave no
  /// factor or a wrong logdet. Two sites are not struck without checks, and are judged by their nature.
  double harm(CholeskySubject<B, T>& unprotected, bool in_factor, const FaultOptions& faults) const {
    constexpr double boundless = std::numeric_limits<double>::infinity();
    if (faults.site == Site::checksum) return 0;
    if (faults.site == Site::matrix_index) return boundless;
    const std::optional<Answer> answer = strike(unprotected, in_factor, faults);
    if (!answer) return 0;
    if ((in_factor && !answer->logdet) || has_wrong_logdet(*answer)) return boundless;
    return systems_.at(system_).backward_error(unprotected.x());
  }

  std::optional<Trial> attempt(const std::string& phase, const FaultOptions& faults) {
    const bool in_factor = phase == "factor";
    if (in_factor) system_ = 1 - system_;
    const std::optional<Answer> answer = strike(subject_, in_factor, faults);
    if (!answer) return std::nullopt;

    const std::string place = (phase + "/").append(to_string(faults.site.value_or(Site::compute)));
    std::string ending{to_string(answer->status)};
    if (answer->status != Status::failed) ending.append("/").append(to_string(answer->outcome));
    const double extra = answer->factor_milliseconds + answer->solve_milliseconds - solve_milliseconds_ -
                         (in_factor ? factor_milliseconds_ : 0);
    Trial trial{
        .verdict = verdict(*answer),
        .groups = {{"by_phase", phase},
                   {"by_phase_and_site", place},
                   {faults.persistent ? "persistent_endings" : "transient_endings", ending}},
        .costs = {{"extra_milliseconds", extra}, {"extra_factorisations", extra / factor_milliseconds_}}};
    if (trial.verdict == Verdict::corrected) recoveries_.add_cost(place, extra / factor_milliseconds_);
    if (unprotected_ && !faults.persistent) {
      const bool above =
          recoveries_.add_transient(place, faults, trial.verdict, harm(*unprotected_, in_factor, faults));
      trial.groups["transient_by_harm"] = above ? "above_floor" : "below_floor";
    }
    return trial;
  }

  const Options* options_;
  Systems<T> systems_;
  CholeskySubject<B, T> subject_;
  std::optional<CholeskySubject<B, T>> unprotected_;
  std::size_t system_ = 1;
  Recoveries recoveries_{floor};
  double factor_milliseconds_ = 0;
  double solve_milliseconds_ = 0;
};

}  // namespace

Exit cholesky_campaign(const Options& options, Console& console) {
  return on_device(options, console, [&]<Backend B, Real T>(B& context, T) {
    const auto a = load_matrix<T>(options.matrix, console);
    console.status("solving without faults");
    return blaming(options.matrix, [&] { return CholeskyCampaign<B, T>{context, a, options}.run(console); });
  });
}

}  // namespace checkmat::cli
