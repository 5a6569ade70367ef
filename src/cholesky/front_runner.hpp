#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cholesky/rehearsal.hpp"
#include "cholesky/workspace.hpp"

namespace checkmat::detail {

/// Runs a workspace's fronts: whole stages, single fronts again, or their subtrees again.
template <Backend B, Real T>
class FrontRunner {
 public:
  FrontRunner(CholeskyWorkspace<B, T>& work, CholeskyRehearsal<B>& rehearsal)
      : work_{&work}, rehearsal_{&rehearsal} {}

  /// Runs the stages [first, end) for the first time, and returns the troubled one or `end`.
  Index run(Index first, Index end, bool vendor) {
    if (first == 0) work_->runtime().zero(work_->records.data(), work_->records.size_bytes());
    return launch(arguments(), {first, end, {}, structure().layout.updates, vendor});
  }

  /// Runs some fronts of the latest stage again, from their children's updates.
  void replay(std::span<const Index> fronts, Index stage, bool vendor) {
    const std::vector<std::uint8_t> chosen = marks(fronts);
    launch(choose(chosen), {stage, stage + 1, chosen, structure().layout.updates, vendor});
  }

  struct Redone {
    Size fronts = 0;
    Index stopped = 0;  ///< the troubled stage, or the end
  };

  /// Computes some fronts and all their descendants again, in a factorisation that has run the stages up to
  /// `end`. Their updates' old places have been taken, so they get a workspace; where that would be large, or
  /// cannot be had, all those stages run again in place.
  Redone redo_subtrees(std::span<const Index> roots, Index end, bool vendor) {
    const Structure& s = structure();
    std::vector<std::uint8_t> chosen = marks(roots);
    for (Index f = s.stage_start(end) - 1; f >= 0; --f) {
      const Index parent = s.front(f).parent;
      if (parent >= 0 && chosen[parent] != 0) chosen[f] = 1;
    }
    std::vector<Size> updates = s.layout.updates;
    const auto workspace = make_room(lay_out_updates(s.tree, chosen, updates) + 1);
    if (workspace.size() == 0) return {s.stage_start(end), redo_all(end, vendor)};

    const auto address = [](const T* place) {
      return static_cast<Size>(reinterpret_cast<std::uintptr_t>(place));
    };
    const Size distance = (address(workspace.data()) - address(work_->store.data())) / Size{sizeof(T)};
    for (Index f = 0; f < s.fronts(); ++f) {
      const bool awaited = f >= s.stage_start(end - 1);
      updates[f] = awaited ? s.layout.updates[f] : updates[f] + distance;
    }
    checkmat::copy(work_->context(), updates, work_->moved_updates);
    Factoring<T> data = choose(chosen);
    data.updates = work_->moved_updates.data();
    data.lenient = true;
    return {std::ranges::count(chosen, 1), launch(data, {0, end, chosen, updates, vendor})};
  }

  /// The records of the fronts [first, end).
  [[nodiscard]] std::vector<FrontRecord> records(Index first, Index end) const {
    return download(work_->context(), VectorView<const FrontRecord, typename B::Space>{
                                          work_->records.data() + first, end - first});
  }

 private:
  [[nodiscard]] const Structure& structure() const { return work_->structure(); }

  [[nodiscard]] Factoring<T> arguments() const {
    auto& work = *work_;
    return {.tables = work.fronts(),
            .values = work.matrix(),
            .exponents = work.exponents.data(),
            .predictions = work.predictions.data(),
            .store = work.store.data(),
            .updates = structure().image.updates(work.tables.data()),
            .records = work.records.data(),
            .diagonal = work.diagonal.data(),
            .strikes = {},
            .checked = work.checked};
  }

  [[nodiscard]] std::vector<std::uint8_t> marks(std::span<const Index> fronts) const {
    std::vector<std::uint8_t> chosen(structure().tree.fronts.size());
    for (const Index f : fronts) chosen[f] = 1;
    return chosen;
  }

  Factoring<T> choose(const std::vector<std::uint8_t>& chosen) {
    checkmat::copy(work_->context(), chosen, work_->chosen);
    work_->crew().enqueue(ClearRecords{work_->records.data(), work_->chosen.data(), structure().fronts()});
    Factoring<T> data = arguments();
    data.chosen = work_->chosen.data();
    return data;
  }

  [[nodiscard]] Buffer<T, typename B::Space> make_room(Size length) const {
    if (length > greatest<Size>(structure().layout.store / 4, 1 << 16)) return {};
    try {
      return allocate<T>(work_->context(), length);
    } catch (const OutOfMemory&) {
      return {};
    }
  }

  Index redo_all(Index end, bool vendor) {
    work_->runtime().zero(work_->records.data(), work_->records.size_bytes());
    Factoring<T> data = arguments();
    data.lenient = true;
    return launch(data, {0, end, {}, structure().layout.updates, vendor});
  }

  Index launch(Factoring<T> data, const StageRun& run) {
    return rehearsal_->with_front_strikes([&](FrontStrikes strikes) {
      data.strikes = strikes;
      return work_->engine().factor(data, run);
    });
  }

  CholeskyWorkspace<B, T>* work_;
  CholeskyRehearsal<B>* rehearsal_;
};

}  // namespace checkmat::detail
