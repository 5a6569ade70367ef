#include <cstddef>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "campaign.hpp"
#include "cli/commands.hpp"
#include "cli/device.hpp"
#include "cli/input.hpp"
#include "inputs.hpp"
#include "product_judge.hpp"
#include "subject.hpp"

namespace checkmat::cli {
namespace {

template <Backend B, Real T>
class SpmvCampaign {
 public:
  SpmvCampaign(const B& context, const CsrMatrix<T>& a, const Options& options)
      : context_{context},
        subject_{context, a, options},
        y_{allocate<T>(context, a.rows)},
        host_y_(static_cast<std::size_t>(a.rows)),
        random_{~options.faults.seed} {
    for (const NamedVector& input : campaign_inputs(a, options.faults.seed)) {
      const std::vector<T> x(input.values.begin(), input.values.end());
      ProductJudge<T> judge{a, x, random_};
      if (!judge.in_range())
        throw FileError{options.matrix, 0, "its products are not finite in this precision"};
      auto old_y = upload(context, judge.old_y());
      inputs_.push_back({input.family, std::move(judge), upload(context, x), std::move(old_y)});
    }
  }

  Exit run(const Options& options, Console& console) {
    std::vector<double> times;
    for (const Input& input : inputs_) {
      for (const Scalars scalars : {plain, scaled}) {
        const Result result = product(input, scalars);
        if (!passes_without_faults(result.report.status, result.right, options, console))
          return Exit::found_wrong;
        times.push_back(result.milliseconds);
      }
    }
    fault_free_milliseconds_ = quantile(times, 0.5);
    Json summary =
        run_trials(options, subject_.offered(spmv_sites), console,
                   [this](const FaultOptions& faults, Size round) { return attempt(faults, round); });
    summary["fault_free_milliseconds"] = fault_free_milliseconds_;
    summary.update(setting(options, subject_.op()));
    return conclude(summary, console);
  }

 private:
  using Vector = Buffer<T, typename B::Space>;

  struct Input {
    std::string family;
    ProductJudge<T> judge;
    Vector x;
    Vector old_y;
  };

  struct Scalars {
    T alpha, beta;
  };
  static constexpr Scalars plain{1, 0};
  static constexpr Scalars scaled{T{1.5}, T{-0.75}};

  struct Result {
    Report report;
    bool right = false;
    double milliseconds = 0;
  };

  Result product(const Input& input, Scalars scalars) {
    // Also with β = 0, or an earlier right answer could stand in for rows that were never written.
    checkmat::copy(context_, input.old_y, y_);
    context_.synchronize();
    const Stopwatch watch;
    const Report report = subject_.op().multiply(scalars.alpha, input.x, scalars.beta, y_);
    const double milliseconds = 1e3 * watch.seconds();
    if (!report.ok()) return {report, false, milliseconds};
    checkmat::copy(context_, y_, host_y_);
    return {report, input.judge.is_right(host_y_, scalars.alpha, scalars.beta), milliseconds};
  }

  std::optional<Trial> attempt(FaultOptions faults, Size round) {
    const Input& input = inputs_[random_() % inputs_.size()];
    const Scalars scalars = random_() % 2 == 0 ? plain : scaled;
    const bool in_kernel = faults.site == Site::compute || faults.site == Site::output;
    const bool can_aim = in_kernel && faults.kind == FaultKind::bit && faults.persistent && faults.count == 1;
    const bool aimed = can_aim && round % 2 == 0 &&
                       input.judge.aim_just_above_floor(faults, scalars.alpha, scalars.beta, random_);

    Result result;
    const bool fired = subject_.strike(faults, [&] { result = product(input, scalars); });
    if (!in_kernel) subject_.heal();
    if (!fired) return std::nullopt;
    return Trial{.verdict = judge(result.report.status, result.report.ok(), result.right),
                 .groups = {{"by_input", input.family},
                            {"by_beta", scalars.beta == 0 ? "zero" : "nonzero"},
                            {"by_aim", aimed ? "just_above_floor" : "drawn"}},
                 .costs = {{"extra_milliseconds", result.milliseconds - fault_free_milliseconds_}}};
  }

  B context_;
  Subject<B, T> subject_;
  std::vector<Input> inputs_;
  Vector y_;
  std::vector<T> host_y_;
  std::mt19937_64 random_;
  double fault_free_milliseconds_ = 0;
};

}  // namespace

Exit spmv_campaign(const Options& options, Console& console) {
  return on_device(options, console, [&]<Backend B, Real T>(B& context, T) {
    const auto a = load_matrix<T>(options.matrix, console);
    console.status("computing the references");
    return SpmvCampaign<B, T>{context, a, options}.run(options, console);
  });
}

}  // namespace checkmat::cli
