// The CPU's schedule. The fronts of a stage share OpenMP's threads, except the large ones: the calling thread
// takes those in turn, and the BLAS brings its own threads. One thread does all the rest of a front, so no
// result depends on the schedule.

#include "cholesky/cpu/engine.hpp"

#include <algorithm>
#include <concepts>
#include <limits>
#include <vector>

#include <omp.h>

#include <checkmat/core/detail/default_rounding.hpp>

#include "backend/idle_threads.hpp"
#include "cholesky/cpu/factor_front.hpp"
#include "cholesky/cpu/sweep_front.hpp"

namespace checkmat::detail {
namespace {

/// Roughly the nanoseconds that our own loops take.
double factor_cost(const Front& front) {
  const double rows = front.rows();
  return 200 + rows * rows * (1 + front.pivots / 32.0);
}

double sweep_cost(const Front& front) { return 50 + static_cast<double>(front.panel_size()); }

/// Calls body(front, thread) for each front of [first, end), on as many threads as the cost repays.
void for_each_front(Index first, Index end, double cost, int most_threads,
                    const std::invocable<Index, int> auto& body) {
  constexpr double cost_per_thread = 50e3;
  const auto threads =
      static_cast<int>(std::min<double>(cost / cost_per_thread, least(most_threads, end - first)));
  if (threads <= 1) {
    for (Index number = first; number < end; ++number) body(number, 0);
    return;
  }
  const Index chunk = 1 + (end - first) / (32 * threads);
#pragma omp parallel num_threads(threads) default(none) shared(body, first, end, chunk)
  {
    const DefaultRounding rounding;
#pragma omp for schedule(dynamic, chunk) nowait
    for (Index number = first; number < end; ++number) body(number, omp_get_thread_num());
  }
}

template <Real T>
class CpuFrontEngine final : public FrontEngine<T> {
 public:
  CpuFrontEngine(const Tree& tree, int threads) : tree_{tree}, threads_{threads} {
    Size rows = 0;
    for (std::size_t s = 0; s + 1 < tree.stages.size(); ++s) {
      Stage stage{.first = tree.stages[s], .end = tree.stages[s + 1]};
      for (Index number = stage.first; number < stage.end; ++number) {
        stage.sweep_cost += sweep_cost(front(number));
        rows = greatest<Size>(rows, front(number).rows());
      }
      stages_.push_back(stage);
    }
    thread_bytes_ = divide_up(rows * front_scratch_per_row, cache_line) * cache_line;
  }

  [[nodiscard]] std::span<const std::byte> tables() const override { return {}; }
  [[nodiscard]] Size scratch_bytes() const override { return threads_ * thread_bytes_; }
  void attach(const std::byte* /*tables*/, std::byte* scratch) override { scratch_ = scratch; }

  Index factor(const Factoring<T>& data, const StageRun& run) override {
    const DefaultRounding rounding;
    bool blas_is_awake = false;
    for (Index s = run.first; s < run.end; ++s) {
      if (!factor_stage(data, run, stages_[static_cast<std::size_t>(s)], blas_is_awake)) return s;
    }
    return run.end;
  }

  void forward(const Sweeping<T>& data) override {
    if (data.damage != nullptr && *data.damage != 0) return;
    const DefaultRounding rounding;
    for (const Stage& stage : stages_) sweep(data, stage, forward_front<T>);
  }

  void backward(const Sweeping<T>& data) override {
    if (data.damage != nullptr && *data.damage != 0) return;
    const DefaultRounding rounding;
    for (std::size_t s = stages_.size(); s > 0; --s) sweep(data, stages_[s - 1], backward_front<T>);
  }

 private:
  static constexpr Size cache_line = 64;

  /// The cost that repays waking OpenMP's threads between calls of the BLAS; see idle_threads_sleep().
  static constexpr double cost_of_contention = 50e6;

  struct Stage {
    Index first = 0;
    Index end = 0;
    double sweep_cost = 0;
  };

  [[nodiscard]] const Front& front(Index number) const {
    return tree_.fronts[static_cast<std::size_t>(number)];
  }

  /// Returns whether no front is troubled.
  bool factor_stage(const Factoring<T>& data, const StageRun& run, const Stage& stage,
                    bool& blas_is_awake) const {
    const auto chosen = [&](Index f) {
      return run.chosen.empty() || run.chosen[static_cast<std::size_t>(f)] != 0;
    };
    const auto for_blas = [&](Index f) { return run.vendor && front(f).kind == FrontKind::large; };

    double cost = 0;
    for (Index f = stage.first; f < stage.end; ++f)
      cost += chosen(f) && !for_blas(f) ? factor_cost(front(f)) : 0;
    const bool alone = blas_is_awake && !idle_threads_sleep() && cost < cost_of_contention;
    for_each_front(stage.first, stage.end, cost, alone ? 1 : threads_, [&](Index f, int thread) {
      if (chosen(f) && !for_blas(f)) factor_front(data, f, false, scratch_ + thread * thread_bytes_);
    });

    bool sound = true;
    for (Index f = stage.first; f < stage.end; ++f) {
      if (!chosen(f)) continue;
      if (for_blas(f)) factor_front(data, f, true, scratch_);
      blas_is_awake = blas_is_awake || for_blas(f);
      sound = sound && !is_troubled<T>(data.tables.fronts[f], data.records[f], data.lenient);
    }
    return sound;
  }

  void sweep(const Sweeping<T>& data, const Stage& stage, void (*step)(const Sweeping<T>&, Index)) const {
    for_each_front(stage.first, stage.end, stage.sweep_cost * data.width, threads_,
                   [&](Index f, int /*thread*/) { step(data, f); });
  }

  const Tree& tree_;
  int threads_;
  std::vector<Stage> stages_;
  Size thread_bytes_ = 0;
  std::byte* scratch_ = nullptr;
};

}  // namespace

FrontPolicy front_policy(const Cpu& /*context*/) {
  return {.small_rows = 64,
          .small_crowd = 1,
          .large_pivots = 64,
          .large_rows = 256,
          .tiled_strip_bits = 6,
          .large_strip_bits = 9};
}

template <Real T>
std::unique_ptr<FrontEngine<T>> make_front_engine(const Cpu& context, const Tree& tree) {
  return std::make_unique<CpuFrontEngine<T>>(
      tree, Access::state(context)->shape(0, std::numeric_limits<Size>::max()).blocks);
}

template std::unique_ptr<FrontEngine<float>> make_front_engine(const Cpu&, const Tree&);
template std::unique_ptr<FrontEngine<double>> make_front_engine(const Cpu&, const Tree&);

}  // namespace checkmat::detail
