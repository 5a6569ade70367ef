#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "cli/campaign/campaign.hpp"
#include "cli/campaign/subject.hpp"
#include "detection_rates.hpp"
#include "flips.hpp"
#include "judge.hpp"

namespace checkmat::cli {

/// Strikes one product again and again.
template <Backend B>
class StruckProducts {
 public:
  /// The subject's C must hold the fault-free output.
  StruckProducts(GemmSubject<B>& subject, const Options& options, Console& console)
      : subject_{&subject},
        options_{&options},
        console_{&console},
        judge_{subject},
        random_{~options.faults.seed} {}

  /// Judges that output, whose status is given, and times the product. False if trials would mean nothing.
  [[nodiscard]] bool prepare(Status status) {
    fault_free_ = left_ = judge_.errors(false);
    const bool right = judge_.is_right(fault_free_) && judge_.confirmed(random_);
    const bool undecided = status == Status::unchecked && !options_->no_check;
    if ((!right || undecided) && !judge_.in_range())
      throw FileError{options_->matrix, 0, "its product is not finite in " + options_->precision};
    if (!passes_without_faults(status, right, *options_, *console_)) return false;
    std::vector<double> times(7);
    for (double& time : times) time = subject_->multiply().milliseconds;
    fault_free_milliseconds_ = quantile(times, 0.5);
    return true;
  }

  /// Every kind of fault, at the sites that the product has.
  [[nodiscard]] Json strike_everywhere(bool has_checksums) {
    std::vector<Site> sites{gemm_sites.begin(), gemm_sites.end()};
    if (!has_checksums) std::erase(sites, Site::checksum);
    const std::vector<Sample> targets = judge_.samples(16384, random_);
    std::array<Size, 2> detected{};
    std::array<Size, 2> labelled_rightly{};

    Json summary =
        run_trials(*options_, sites, *console_, [&](FaultOptions faults, Size round) -> std::optional<Trial> {
          const bool can_aim = faults.site != Site::checksum && faults.kind == FaultKind::bit &&
                               faults.persistent && faults.count == 1;
          const bool aimed = can_aim && round % 2 == 0 &&
                             aim_just_above_floor(faults, subject_->problem(), targets, random_);
          const auto [product, verdict] = strike(faults);
          if (!product.fired) return std::nullopt;
          if (product.report.faults_detected > 0) {
            ++detected.at(faults.persistent ? 1 : 0);
            if (product.called_persistent == faults.persistent)
              ++labelled_rightly.at(faults.persistent ? 1 : 0);
          }
          return Trial{.verdict = verdict,
                       .groups = {{"by_aim", aimed ? "just_above_floor" : "drawn"}},
                       .costs = {{"extra_milliseconds", product.milliseconds - fault_free_milliseconds_}}};
        });
    summary["labels"]["transient"] = {{"detected", detected[0]}, {"labelled_rightly", labelled_rightly[0]}};
    summary["labels"]["persistent"] = {{"detected", detected[1]}, {"labelled_rightly", labelled_rightly[1]}};
    summary.update(measurements());
    return summary;
  }

  /// Transient flips in the result, as many of each bit.
  [[nodiscard]] Json sweep_bits(Size trials_per_bit) {
    const GemmProblem& problem = subject_->problem();
    const int width = width_in_bits(problem.checked);
    const Stopwatch watch;
    Counts counts;
    DetectionRates rates;
    for (int bit = 0; bit < width; ++bit) {
      console_->status("bit " + std::to_string(bit + 1) + " of " + std::to_string(width));
      for (const Sample& sample : judge_.samples(trials_per_bit, random_)) {
        const auto [product, verdict] = strike({.site = Site::output, .element = sample.place, .bit = bit});
        if (!product.fired) continue;
        const double change = std::abs(flipped(problem, sample, bit) - struck_value(problem, sample));
        counts.add(verdict);
        rates.add(bit, change == 0 ? 0 : change / sample.block_rms, product.report.faults_detected > 0);
      }
    }
    Json summary = counts.json();
    summary.update(rates.json());
    summary.update(
        {{"checking", !options_->no_check}, {"seed", options_->faults.seed}, {"seconds", watch.seconds()}});
    summary.update(measurements());
    return summary;
  }

 private:
  struct Result {
    Product product;
    Verdict verdict = Verdict::masked;
  };

  Result strike_once(const FaultOptions& faults) {
    const Product product = subject_->multiply(faults);
    const Errors errors = product.report.ok() ? judge_.errors() : Errors{};
    left_.merge(errors);
    return {product, judge(product.report.status, product.report.ok(), judge_.is_right(errors))};
  }

  /// The asynchronous form replays nothing, so there a persistent fault shows by striking a second product.
  Result strike(const FaultOptions& faults) {
    Result result = strike_once(faults);
    const bool detected = result.product.report.faults_detected > 0;
    if (detected && options_->async && faults.persistent && result.verdict != Verdict::silently_wrong)
      result = strike_once(faults);
    if (detected) subject_->forget();
    return result;
  }

  [[nodiscard]] Json measurements() const {
    return {{"fault_free_milliseconds", fault_free_milliseconds_},
            {"stated_floor", subject_->problem().tau},
            {"floor_scale", subject_->problem().block_alone ? "block_rms" : "general"},
            {"measured_floor", left_.over_block_rms},
            {"measured_floor_over_scale", left_.over_scale},
            {"fault_free_error", fault_free_.over_block_rms}};
  }

  GemmSubject<B>* subject_;
  const Options* options_;
  Console* console_;
  GemmJudge<B> judge_;
  std::mt19937_64 random_;
  double fault_free_milliseconds_ = 0;
  Errors fault_free_;
  Errors left_;  ///< in any usable output so far
};

}  // namespace checkmat::cli
