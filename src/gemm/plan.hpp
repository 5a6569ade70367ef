#pragma once

// The host's side of a dense product: workspace, faults to rehearse, the verdict, and the replay that tells a
// persistent fault from a transient one.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/ops/detail/gemm_plan.hpp>

#include "gemm/announce.hpp"
#include "gemm/foreign.hpp"
#include "gemm/pipeline.hpp"
#include "gemm/targets.hpp"
#include "gemm/workspace.hpp"

namespace checkmat::detail {

template <GemmSteps Steps>
class PlanOn final : public ForeignPlan {
 public:
  using R = typename Steps::Runtime;

  /// `owner` keeps the runtime alive, unless the runtime owns this plan.
  PlanOn(R& runtime, std::shared_ptr<R> owner)
      : owner_{std::move(owner)}, runtime_{runtime}, steps_{runtime}, workspace_{runtime} {}

  Report multiply(const GemmCall& call) override {
    const Problem problem = admit(call, validated(call), true);
    if (is_empty(problem)) return {.status = idle_status()};
    const GemmVerdict verdict = conclude(start(problem, call.options, steps_.mailbox()));
    if (!settings().checking) return {.status = Status::unchecked};
    if (verdict.faulty()) announce(settings(), verdict);
    return {verdict.status(), verdict.faulty() ? 1 : 0, verdict.cleared()};
  }

  VerdictCounts enqueue(const GemmCall& call) override {
    const Problem problem = admit(call, validated(call), settings().injector != nullptr);
    GemmLog* const log = &docket()->log;
    if (!is_empty(problem)) credit(start(problem, call.options, nullptr));
    if (is_empty(problem) || !settings().checking) steps_.run(LogVerdict{log, idle_status()}, Lane::main);
    return read_;
  }

  GemmVerdict check(const ForeignProduct& product, Callback form) override {
    const Problem problem = admit(product.call, validated(product), true);
    return conclude(start(problem, product.call.options, steps_.mailbox(), &form));
  }

  void check_async(const ForeignProduct& product, Callback form, const Receipt& receipt) override {
    const Problem problem = admit(product.call, validated(product), settings().injector != nullptr, true);
    try {
      credit(start(problem, product.call.options, nullptr, &form, receipt));
    } catch (...) {
      drop_unfinished();  // at once, since the caller may now free the operands or end a capture
      throw;
    }
  }

  VerdictCounts collect() override {
    GemmLog log;
    workspace_.set_capturing(false);
    runtime_.download(&log, &docket()->log, sizeof(log));
    const Size announced = std::exchange(read_, log.counts).findings;
    for (Size k = std::max(announced, log.counts.findings - GemmLog::capacity); k < log.counts.findings; ++k)
      announce(settings(), log.latest[k % GemmLog::capacity]);
    return log.counts;
  }

  [[nodiscard]] Size checksums() const override { return checksums_; }
  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_.size_bytes(); }

 private:
  using Space = Workspace<R>;

  [[nodiscard]] const Settings& settings() const { return runtime_.settings; }
  [[nodiscard]] Status idle_status() const { return settings().checking ? Status::clean : Status::unchecked; }
  [[nodiscard]] static bool is_empty(const Problem& p) { return p.m == 0 || p.n == 0 || p.batches == 0; }
  [[nodiscard]] Docket* docket() { return workspace_.template get<Docket>(Space::docket, 1); }

  Problem admit(const GemmCall& call, const Problem& problem, bool blocks, bool memory_comes_zeroed = false) {
    const bool capturing = steps_.capturing();
    if (capturing && blocks) {
      throw InvalidArgument{"stream",
                            "is being captured, which only multiply_async without an injector allows"};
    }
    workspace_.set_capturing(capturing, memory_comes_zeroed);
    steps_.prepare(problem);
    const auto require_reachable = [&](const char* argument, const void* address, const void*& known) {
      if (address != known) runtime_.require_reachable(argument, address);
      known = address;
    };
    if (problem.k > 0) {
      require_reachable("a", call.a.data, reachable_[0]);
      require_reachable("b", call.b.data, reachable_[1]);
    }
    if (!is_empty(problem)) require_reachable("c", call.c.data, reachable_[2]);
    checksums_ = 0;
    return problem;
  }

  /// Room for matrices of the problem's shape, without padding.
  Strided matrices(typename Space::Use use, Storage storage, const Problem& p) {
    auto* const data = workspace_.template get<std::byte>(use, p.m * p.n * p.batches * bytes_of(storage));
    return {data, storage, false, p.m, p.batches > 1 ? p.m * p.n : 0};
  }

  /// Enqueues a product. All memory is taken before C is touched.
  Pipeline<Steps> start(Problem problem, const GemmOptions& options, GemmVerdict* answer,
                        const Callback* foreign = nullptr, const Receipt& receipt = {}) {
    Pipeline<Steps> product{.steps = steps_, .problem = problem, .c = problem.result, .foreign = foreign};
    if (!settings().checking) {
      draw(product);
      product.multiply();
      return product;
    }
    const Strided c = problem.old ? problem.old : problem.result;
    const bool strict = options.strict && bytes_of(c.storage) == 2;
    if (problem.beta != 0 && !problem.old)
      problem.old = strict ? c : matrices(Space::old, c.storage, problem);
    if (strict) {
      problem.rounded = c;
      problem.result = matrices(Space::wide, Storage::f32, problem);
    }
    product.scheme = Scheme::of(problem, options.check, steps_.costs());
    product.problem = product.scheme.transposed ? problem.transposed() : problem;
    product.c = product.scheme.transposed ? c.transposed() : c;
    Settle settle = furnish(product);
    draw(product);
    settle.strikes = product.strikes;
    settle.max_retries = settings().max_retries;
    settle.answer = answer;
    settle.receipt = receipt;
    run(product, settle);

    const Problem& p = product.problem;
    if (product.scheme.checksums) checksums_ = p.m * Panels::of(p.n).used() * p.batches;
    return product;
  }

  void run(const Pipeline<Steps>& product, const Settle& settle) {
    drop_unfinished();
    unfinished_ = true;
    product.run(settle);
    unfinished_ = false;
  }

  void drop_unfinished() {
    if (!unfinished_) return;
    // A capture can wait only for a lane that has joined it.
    for (const auto& [first, second] :
         {std::pair{Lane::main, Lane::side}, std::pair{Lane::side, Lane::main}}) {
      steps_.mark(first);
      steps_.await(second, first);
    }
    steps_.run(DropUnfinished{docket()}, Lane::main);
    unfinished_ = false;
  }

  /// The verdict on a product that was started with the mailbox.
  GemmVerdict conclude(const Pipeline<Steps>& product) {
    if (!settings().checking) runtime_.synchronize();
    GemmVerdict verdict = settings().checking ? *steps_.mailbox() : GemmVerdict{};
    try {
      if (verdict.faulty() && !verdict.persistent && !verdict.failed)
        verdict.persistent = comes_back(product, verdict.place);
    } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): C is repaired, and only the label is lost
    }
    credit(product);
    return verdict;
  }

  Settle furnish(Pipeline<Steps>& product) {
    const Scheme& scheme = product.scheme;
    product.scratch = workspace_.template get<std::byte>(Space::scratch, scheme.scratch_bytes);
    product.levels = workspace_.template get<std::uint32_t>(Space::levels, scheme.level_words);
    Settle settle{{.problem = product.problem,
                   .thresholds = Thresholds{product.problem},
                   .queue = TileQueue::of(product.problem),
                   .by_element = scheme.by_element,
                   .partials = product.scratch,
                   .slots = scheme.slots}};
    settle.follows_checksums = scheme.checksums;
    settle.docket = docket();
    if (scheme.queued_tiles == 0) return settle;
    settle.queue.marks = workspace_.template get<std::uint64_t>(Space::marks, scheme.queued_tiles);
    settle.queue.ring = workspace_.template get<std::uint32_t>(Space::ring, 2 * scheme.queued_tiles);
    settle.queue.tail = &settle.docket->queued;
    return settle;
  }

  /// Has the vendor's library compute the 128 × 128 block around a repaired element again, beside C, and
  /// returns whether that is wrong too.
  bool comes_back(const Pipeline<Steps>& product, Place place) {
    constexpr Size side = Inject::side;
    const Problem whole = product.problem.by_columns();
    const Place corner =
        whole.numbering.local({place.row / side * side, place.col / side * side, place.batch});
    Problem block =
        whole.part(corner, std::min(side, whole.m - corner.row), std::min(side, whole.n - corner.col), 1);
    block.result = matrices(Space::replay, block.result.storage, block);
    block.rounded = {};

    GemmCosts costs = steps_.costs();
    costs.spare_bytes = static_cast<double>(product.scheme.scratch_bytes);
    Pipeline<Steps> replay{.steps = steps_,
                           .problem = block,
                           .c = block.old,
                           .scheme = Scheme::of(block, GemmCheck::twice, costs),
                           .strikes = product.strikes,
                           .drawn = product.drawn,
                           .is_replay = true};
    Settle settle = furnish(replay);
    settle.is_replay = true;
    settle.answer = steps_.mailbox();
    run(replay, settle);
    return steps_.mailbox()->found.wrong > 0;
  }

  void draw(Pipeline<Steps>& product) {
    if (!settings().injector) return;
    const Problem& p = product.problem;
    Sums sums;
    if (product.scheme.checksums)
      place_sums(product.scheme.part(p, 0), product.scratch, product.levels, sums);
    Injector& injector = *settings().injector;
    drawn_ = StrikeDraw::draw(
        injector, gemm_targets(injector.options(), p, sums, product.scheme.part(p, 0).batches), false);
    if (drawn_.empty()) return;
    product.drawn = drawn_;
    product.strikes = {workspace_.template get<Strike>(Space::strikes, std::ssize(drawn_)),
                       static_cast<int>(drawn_.size())};
    runtime_.upload(product.strikes.list, drawn_.data(), product.drawn.size_bytes());
  }

  /// Waits for a product that was struck, and tells the injector what fired.
  void credit(const Pipeline<Steps>& product) {
    if (product.drawn.empty()) return;
    runtime_.download(drawn_.data(), product.strikes.list, product.drawn.size_bytes());
    StrikeDraw::credit(*settings().injector, drawn_);
  }

  std::shared_ptr<R> owner_;
  R& runtime_;
  Steps steps_;
  Space workspace_;
  std::vector<Strike> drawn_;
  std::array<const void*, 3> reachable_{};  ///< the latest operands, which need no second look
  VerdictCounts read_;
  Size checksums_ = 0;
  bool unfinished_ = false;  ///< an exception ended the latest product between two of its steps
};

template <GemmSteps Steps>
[[nodiscard]] GemmPlan& attached_plan(typename Steps::Runtime& runtime) {
  std::shared_ptr<void>& plan = runtime.attachments.gemm_plan;
  if (!plan) plan = std::make_shared<PlanOn<Steps>>(runtime, nullptr);
  return *static_cast<PlanOn<Steps>*>(plan.get());
}

}  // namespace checkmat::detail
