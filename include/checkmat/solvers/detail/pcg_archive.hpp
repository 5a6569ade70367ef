#pragma once

// A solve's checkpoints. Their regions, their identity and the digests in both are part of what users have
// stored.

#include <array>
#include <charconv>
#include <chrono>
#include <limits>
#include <string>
#include <vector>

#include <checkmat/checkpoint/store.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/solvers/detail/common_checkpoint.hpp>
#include <checkmat/solvers/detail/pcg_state.hpp>
#include <checkmat/solvers/pcg_options.hpp>

namespace checkmat::detail {

template <class S>
concept ArchivableSteps = Backend<typename S::Context> && requires(S steps, PcgState state) {
  steps.live();
  { steps.save(state) } -> std::same_as<Finding>;
};

template <ArchivableSteps Steps>
class PcgArchive {
 public:
  /// The steps have begun their solve.
  PcgArchive(Steps& steps, const PcgCheckpoints& checkpoints, const PcgOptions& options,
             const char* preconditioner)
      : steps_{steps},
        folder_{checkpoints.folder},
        every_{checkpoints.every.value_or(0)},
        store_{steps.context(),
               rank_folder(steps.accord(), checkpoints.folder),
               {.identity = identity(steps, options, preconditioner) + checkpoints.identity,
                // A rank that is a save ahead must still have the one that the others have.
                .keep = ranks() > 1 && checkpoints.keep == 1 ? 2 : checkpoints.keep,
                // The vectors were verified before they were copied, but may have been struck in between.
                .veto = [this] { return static_cast<bool>(steps_.save(offered_)); }}} {
    using Vector = VectorView<typename Steps::Value, typename Steps::Space>;
    store_.add("x", Vector{steps.live().x, steps.size()});
    store_.add("r", Vector{steps.live().r, steps.size()});
    store_.add("p", Vector{steps.live().p, steps.size()});
    store_.add("scalars", scalars_);
    store_.add("words", words_);
  }

  PcgArchive(const PcgArchive&) = delete;
  PcgArchive& operator=(const PcgArchive&) = delete;
  ~PcgArchive() = default;

  /// Replaces the vectors and `state` with the newest checkpoint, if there is one.
  void resume(PcgState& state) {
    if (steps_.obstacle()) return;  // the solve ends at once
    if (ranks() > 1 && !rewind_together(steps_.accord(), *Access::state(store_), folder_, warnings_)) return;
    const RestoreReport found = store_.restore();
    for (const std::string& damage : found.skipped) warnings_.push_back("passed over " + damage);
    if (!found.restored) return;
    if (!steps_.accord().same(scramble(to_bits(scalars_[0])) + static_cast<Digest>(found.step)))
      throw CheckpointError{CheckpointError::Cause::mismatch, folder_,
                            "the ranks' parts are of different runs"};
    resumed_from_ = saved_ = state.iteration = found.step;
    state.scalars = {.digests = {words_[0], words_[1], words_[2]},
                     .rho = {scalars_[0], scalars_[1], scalars_[2]},
                     .residual_squared = scalars_[3]};
    state.convergence.resume(scalars_[4], scalars_[5]);
    state.turn_due = words_[3] != 0;
    steps_.adopt(state);
  }

  /// The next iteration at which the solve must stop for a checkpoint.
  [[nodiscard]] Size next_due(Size iteration) const {
    return every_ > 0 ? (iteration / every_ + 1) * every_ : std::numeric_limits<Size>::max();
  }

  /// Shown each verified state. It saves those that are due, and the `last` before a limit ends the solve.
  void offer(const PcgState& state, bool last) {
    if (state.iteration <= saved_ || !(last || due(state.iteration))) return;
    const PcgScalars& s = state.scalars;
    scalars_ = {s.rho.value,
                s.rho.shadow,
                s.rho.magnitude,
                s.residual_squared,
                state.convergence.goal(),
                state.convergence.last_start()};
    words_ = {s.digests.x, s.digests.r, s.digests.p, state.turn_due ? 1U : 0U};
    offered_ = state;
    if (!store_.save_async(state.iteration)) return;
    saved_ = state.iteration;
    saved_at_ = Clock::now();
  }

  /// The result stands even if the last save fails.
  void close(SolveReport& report) {
    try {
      static_cast<void>(store_.wait());
    } catch (const Error& error) {
      warnings_.push_back(std::string{"the last checkpoint was not saved: "} + error.what());
    }
    report.resumed_from = resumed_from_;
    report.warnings = warnings_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static std::string identity(Steps& steps, const PcgOptions& options, const char* preconditioner) {
    const auto text = [](auto... number_and_base) {
      std::array<char, 32> letters{};
      return std::string(
          letters.data(),
          std::to_chars(letters.data(), letters.data() + letters.size(), number_and_base...).ptr);
    };
    std::string part;
    if (const auto* spread = steps.spread(); spread != nullptr && spread->peers().ranks() > 1) {
      part = " rank " + text(spread->peers().rank()) + " of " + text(spread->peers().ranks()) +
             ", boundary " + text(spread->content(), 16) + ";";
    }
    return std::string{"pcg "} + (sizeof(typename Steps::Value) == 8 ? "f64" : "f32") + ", " +
           text(steps.size()) + " rows, matrix " +
           (steps.plan() != nullptr ? text(steps.plan()->matrix().content(), 16) : "custom") + ", b " +
           text(steps.b_digest(), 16) + ", preconditioner " + preconditioner + ", rtol " +
           text(options.rtol.value_or(0)) + ", atol " + text(options.atol) +
           (steps.settings().checking ? ", checked;" : ", unchecked;") + part;
  }

  [[nodiscard]] int ranks() const { return steps_.spread() ? steps_.spread()->peers().ranks() : 1; }

  bool due(Size iteration) {
    if (every_ > 0) return iteration >= next_due(saved_);
    return steps_.accord().all(due_by_the_clock());
  }

  bool due_by_the_clock() {
    const double waited = std::chrono::duration<double>(Clock::now() - saved_at_).count();
    if (waited < 1) return false;
    if (const SaveReport last = store_.wait(); last.saved) pause_ = 20 * last.seconds;
    return waited >= pause_;
  }

  Steps& steps_;
  std::string folder_;
  Size every_;  ///< 0 goes by the clock
  std::array<double, 6> scalars_{};
  std::array<Digest, 4> words_{};
  PcgState offered_;
  Size resumed_from_ = 0;
  Size saved_ = 0;
  Clock::time_point saved_at_ = Clock::now();
  double pause_ = 0;
  std::vector<std::string> warnings_;
  CheckpointStore<typename Steps::Context> store_;
};

}  // namespace checkmat::detail
