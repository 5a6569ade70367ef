#include "cholesky/gpu_engine.hpp"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "cholesky/kernels.hpp"
#include "cholesky/vendor.hpp"

namespace checkmat::detail {
namespace {

/// Enqueues a Schedule. A stage's small fronts run beside its tiles, and cuBLAS runs between its rounds.
template <Real T>
class GpuEngine final : public FrontEngine<T> {
 public:
  GpuEngine(Cuda context, const Tree& tree) : context_{std::move(context)}, tree_{&tree}, schedule_{tree} {
    const auto append = [&](auto& array) {
      const auto bytes = std::as_bytes(std::span{array});
      tables_.insert(tables_.end(), bytes.begin(), bytes.end());
      array = {};
    };
    append(schedule_.notes);
    append(schedule_.tasks);
    has_large_ =
        std::ranges::any_of(schedule_.stages, [](const StagePlan& stage) { return !stage.large.empty(); });
  }

  [[nodiscard]] std::span<const std::byte> tables() const override { return tables_; }

  [[nodiscard]] Size scratch_bytes() const override {
    return vendor_bytes() + sums_count() * Size{sizeof(double)} +
           counter_count() * Size{sizeof(std::uint32_t)};
  }

  void attach(const std::byte* tables, std::byte* scratch) override {
    const CurrentDevice current{context_.device()};
    notes_ = reinterpret_cast<const FrontNotes*>(tables);
    tasks_ = reinterpret_cast<const Task*>(notes_ + fronts());
    sums_ = reinterpret_cast<double*>(scratch + vendor_bytes());
    counters_ = reinterpret_cast<std::uint32_t*>(sums_ + sums_count());
    mailbox_ = make_pinned(sizeof(Index));
    side_ = make_stream_beside(stream());
    event_ = make_event();
    stage_begun_ = make_event();
    if (has_large_) vendor_.emplace(stream(), scratch);
    chain_ = {stream(), prepare_tiles<T>()};
  }

  Index factor(const Factoring<T>& data, const StageRun& run) override {
    const CurrentDevice current{context_.device()};
    auto* const stopped = static_cast<Index*>(mailbox_.get());
    *stopped = 0;
    runtime().zero(counters_, static_cast<std::size_t>(counter_count()) * sizeof(std::uint32_t));
    FrontLaunch<T> launch{.data = data,
                          .notes = notes_,
                          .progress = counters_ + 1 + fronts(),
                          .judged = counters_ + 1,
                          .sums = sums_,
                          .stop = {reinterpret_cast<Index*>(counters_), stopped}};
    for (launch.stage = run.first; launch.stage < run.end; ++launch.stage) {
      if (is_wanted(run, launch.stage) && !enqueue_stage(launch, run)) break;
    }
    runtime().synchronize();
    return stop_word() > 0 ? stop_word() - 1 : run.end;
  }

  void forward(const Sweeping<T>& data) override { sweep(data, schedule_.forward, true); }
  void backward(const Sweeping<T>& data) override { sweep(data, schedule_.backward, false); }

 private:
  [[nodiscard]] CudaRuntime& runtime() const { return *Access::state(context_); }
  [[nodiscard]] cudaStream_t stream() const { return context_.stream(); }
  [[nodiscard]] Size fronts() const { return std::ssize(tree_->fronts); }
  [[nodiscard]] Index stop_word() const { return *static_cast<const volatile Index*>(mailbox_.get()); }
  [[nodiscard]] Size counter_count() const { return 1 + fronts() + schedule_.tiles; }

  /// A sweep's relay takes the end of their place.
  [[nodiscard]] Size sums_count() const {
    return std::max(schedule_.sums, Size{schedule_.relayed} * sweep_width);
  }

  [[nodiscard]] Size vendor_bytes() const {
    return has_large_ ? Size{VendorStreams::count} * VendorStreams::workspace_bytes : 0;
  }

  [[nodiscard]] bool is_wanted(const StageRun& run, Index stage) const {
    if (run.chosen.empty()) return true;
    const Index* const bounds = tree_->stages.data() + stage;
    return std::find(run.chosen.data() + bounds[0], run.chosen.data() + bounds[1], 1) !=
           run.chosen.data() + bounds[1];
  }

  void follow(cudaStream_t waiter, cudaStream_t other) const {
    check(cudaEventRecord(event_.get(), other), "to record an event");
    check(cudaStreamWaitEvent(waiter, event_.get()), "to wait for an event");
  }

  /// Returns false if an earlier stage is known to have stopped.
  bool enqueue_stage(FrontLaunch<T> launch, const StageRun& run) {
    const StagePlan& plan = schedule_.stages[static_cast<std::size_t>(launch.stage)];
    const auto with = [&](TaskRange range) {
      launch.tasks = tasks_ + range.first;
      return launch;
    };
    const bool vendor = run.vendor && !plan.large.empty();
    if (vendor) check(cudaEventRecord(stage_begun_.get(), stream()), "to record an event");
    const bool beside = !plan.small.empty() && (!plan.rounds.empty() || plan.small.size() > 1);
    if (beside) follow(side_.get(), stream());
    if (!plan.rounds.empty()) launch_tiles(with(plan.rounds.front()), plan.rounds.front().count, chain_);
    for (const StagePlan::Small& small : plan.small) {
      const bool first = plan.rounds.empty() && &small == plan.small.data();
      launch_small_fronts(with(small.tasks), small.tasks.count, small.rows, first ? stream() : side_.get());
    }

    // Our kernels heed the stop word, but cuBLAS would overwrite the updates that a replay needs.
    if (vendor) check(cudaEventSynchronize(stage_begun_.get()), "while running");
    const bool go_on = stop_word() == 0 || stop_word() > launch.stage;
    for (std::size_t q = 1; go_on && q < plan.rounds.size(); ++q) {
      if (vendor) launch.applied = apply_columns(launch.data, plan, run, static_cast<Index>(q) * panel_block);
      launch_tiles(with(plan.rounds[q]), plan.rounds[q].count, chain_);
    }
    if (go_on && plan.large_updates.count > 0) {
      if (vendor) launch.applied = apply_panels(launch.data, plan, run);
      launch_tiles(with(plan.large_updates), plan.large_updates.count, chain_);
    }
    if (launch.data.checked && plan.verdicts.count > 0)
      launch_verdicts(with(plan.verdicts), plan.verdicts.count, chain_);
    if (beside) follow(stream(), side_.get());
    return go_on;
  }

  void each_large(const StagePlan& plan, const StageRun& run,
                  std::invocable<const Front&, Size> auto&& body) {
    for (const Index f : plan.large) {
      const auto k = static_cast<std::size_t>(f);
      if (run.chosen.empty() || run.chosen[k] != 0) body(tree_->fronts[k], run.updates[k]);
    }
    vendor_->join();
  }

  /// Leaves the product of the first columns in the next block of each large panel.
  Index apply_columns(const Factoring<T>& data, const StagePlan& plan, const StageRun& run, Index columns) {
    each_large(plan, run, [&](const Front& front, Size /*update*/) {
      if (front.pivots <= columns) return;
      T* const row = data.store + front.panel + columns;
      vendor_->multiply(PanelProduct<T>{front.leading() - columns, least(panel_block, front.pivots - columns),
                                        columns, row, front.leading(), row + columns * front.leading(),
                                        front.leading()});
    });
    return columns;
  }

  /// Leaves the product of each large panel in its update, strip by strip.
  Index apply_panels(const Factoring<T>& data, const StagePlan& plan, const StageRun& run) {
    each_large(plan, run, [&](const Front& front, Size update) {
      const Index strip = Index{1} << front.strip_bits;
      for (Index j = 0; j < front.below; j += strip) {
        vendor_->multiply(PanelProduct<T>{front.strip_leading(j), least(strip, front.below - j), front.pivots,
                                          data.store + front.panel + front.stored_row(front.pivots + j),
                                          front.leading(), data.store + update + front.update_column(j) + j,
                                          front.strip_leading(j)});
      }
    });
    return std::numeric_limits<Index>::max();
  }

  void sweep(const Sweeping<T>& data, TaskRange tasks, bool forward) {
    const CurrentDevice current{context_.device()};
    const auto relayed = static_cast<std::size_t>(Size{schedule_.relayed} * data.width);
    auto* const relay = reinterpret_cast<Bits<T>*>(counters_) - relayed;
    runtime().zero(relay, relayed * sizeof(T) + 2 * tree_->fronts.size() * sizeof(std::uint32_t));
    launch_sweep(SweepLaunch<T>{data, tasks_, tasks.first, notes_, counters_, counters_ + fronts(), relay},
                 tasks.count, forward, stream());
  }

  Cuda context_;
  const Tree* tree_;
  Schedule schedule_;
  std::vector<std::byte> tables_;
  bool has_large_ = false;

  const FrontNotes* notes_ = nullptr;
  const Task* tasks_ = nullptr;
  double* sums_ = nullptr;
  std::uint32_t* counters_ = nullptr;
  Chain chain_;
  PinnedMemory mailbox_;
  StreamHandle side_;
  EventHandle event_;
  EventHandle stage_begun_;
  std::optional<VendorStreams> vendor_;
};

}  // namespace

FrontPolicy front_policy(const Cuda& /*context*/) {
  return {.small_rows = small_front_rows,
          .small_crowd = 256,
          .large_pivots = 512,
          .large_rows = 1500,
          .tiled_strip_bits = 6,
          .large_strip_bits = 9};
}

template <Real T>
std::unique_ptr<FrontEngine<T>> make_front_engine(const Cuda& context, const Tree& tree) {
  return std::make_unique<GpuEngine<T>>(context, tree);
}

template std::unique_ptr<FrontEngine<float>> make_front_engine(const Cuda&, const Tree&);
template std::unique_ptr<FrontEngine<double>> make_front_engine(const Cuda&, const Tree&);

std::optional<std::string> device_shortfall(const Cuda& context, double bytes) {
  const CurrentDevice current{context.device()};
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "to read the size of its memory");
  if (bytes <= static_cast<double>(total)) return {};
  return "needs more than the " + std::to_string(total) + " bytes of " + context.name();
}

}  // namespace checkmat::detail
