#pragma once

// The order of the steps in one checked product.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "gemm/fold.hpp"
#include "gemm/scheme.hpp"
#include "gemm/settle.hpp"

namespace checkmat::detail {

/// Work in one lane runs in order. Work in the side lane may overlap the main one, which is the user's stream.
enum class Lane : std::uint8_t { main, side };

/// A back end's kernels for dense products. They are enqueued, and none allocates.
template <class S>
concept GemmSteps = Runtime<typename S::Runtime> &&
                    requires(S steps, const Problem problem, const Fold fold, const Settle settle, Lane lane) {
                      steps.prepare(problem);  // refuses a precision that the device lacks
                      { steps.costs() } -> std::same_as<GemmCosts>;
                      { steps.capturing() } -> std::same_as<bool>;
                      { steps.mailbox() } -> std::same_as<GemmVerdict*>;  // host memory that kernels can write
                      steps.multiply(problem, lane);                      // by the vendor's library
                      { steps.can_copy(fold) } -> std::same_as<bool>;
                      steps.fold(fold, lane);
                      steps.run(CopyMatrix{}, lane);  // or any other Job
                      steps.settle(settle);
                      steps.wait(lane, lane);  // the first waits for what the second has so far
                    };

/// One product, with all the memory that it needs.
template <GemmSteps Steps>
struct Pipeline {
  Steps& steps;
  Problem problem;  ///< turned as the scheme says
  Strided c;        ///< where the old C is now
  Scheme scheme{};
  std::byte* scratch = nullptr;
  std::uint32_t* levels = nullptr;
  Strikes strikes{};
  std::span<const Strike> drawn{};  ///< the same, on the host
  bool is_replay = false;

  /// The vendor's product alone.
  void multiply() const {
    const Problem& p = problem;
    if (p.k == 0) {
      copy(c, p.result, p.beta);
    } else {
      if (p.beta != 0 && c.data != p.result.data) copy(c, p.result);
      steps.multiply(p, Lane::main);
    }
    strike(after_product, p, Lane::main);
  }

  /// `settle` has all that does not depend on the part of the batch.
  void run(Settle settle) const {
    const Problem& p = problem;
    const bool saves = p.beta != 0 && !is_replay;
    if (saves) settle.saved = {p.old.data, p.old.storage, p.m * p.n * p.batches};
    if (!scheme.checksums) {
      if (saves) copy(c, p.old, 1, &settle.docket->saved);
      multiply();
      if (p.rounded) copy(p.result, p.rounded);
      steps.settle(settle);
      return;
    }

    const bool whole = scheme.part == p.batches;
    if (saves && !whole) copy(c, p.old, 1, &settle.docket->saved);
    for (Size first = 0; first < p.batches; first += scheme.part) {
      const Problem part = p.part({.batch = first}, p.m, p.n, std::min(scheme.part, p.batches - first));
      Sums& sums = settle.sums;
      place_sums(part, scratch, levels, sums);
      if (saves) measure_old(part, sums, whole ? &settle.docket->saved : nullptr);

      // The side lane fills the gaps that the product leaves.
      const int order = std::getenv("ORDER") ? std::atoi(std::getenv("ORDER")) : 0;
      steps.wait(Lane::side, Lane::main);
      if (first == 0 && order == 0) multiply();
      steps.fold(fold_of(part, sums, Levels::b, true), Lane::side);
      if (first == 0 && order == 1) multiply();
      steps.fold(fold_of(part, sums, Levels::b, false), Lane::side);
      if (saves) steps.fold(fold_of(part, sums, Levels::old, false), Lane::side);
      if (first == 0 && order == 2) multiply();
      if (order != 3) steps.wait(Lane::main, Lane::side);
      if (first == 0) strike(after_encoding, part, Lane::side);
      predict(part, sums);
      if (first == 0 && order == 3) { multiply(); steps.wait(Lane::main, Lane::side); }
      fold_result(part, sums);
      steps.wait(Lane::main, Lane::side);
      if (first == 0) strike(after_sums, part, Lane::main);

      settle.problem = part;
      settle.continues = first > 0;
      settle.is_last = first + part.batches == p.batches;
      settle.queue.count = TileQueue::of(part).count;
      steps.settle(settle);
    }
  }

 private:
  void copy(const Strided& from, const Strided& to, double factor = 1, Digest* digest = nullptr) const {
    steps.run(CopyMatrix{from, to, problem.m, problem.n, problem.batches, factor, digest}, Lane::main);
  }

  void strike(Moment moment, const Problem& part, Lane lane) const {
    const auto due = [&](const Strike& s) { return s.step == moment && (s.persistent || !is_replay); };
    if (std::ranges::any_of(drawn, due)) steps.run(Inject{part, strikes, moment, is_replay}, lane);
  }

  [[nodiscard]] static Fold fold_of(const Problem& p, const Sums& sums, Levels::Of matrix, bool measures) {
    const bool is_b = matrix == Levels::b;
    return {.x = is_b ? p.b : matrix == Levels::old ? p.old : p.result,
            .rows = is_b ? p.k : p.m,
            .batches = p.batches,
            .panels = sums.panels,
            .levels = sums.levels,
            .matrix = matrix,
            .measures = measures,
            .input = p.a.storage,
            .beta = p.beta,
            .sums = is_b ? sums.encoded : sums.found,
            .norms = sums.norms};
  }

  /// Folds `fold.x` and copies it, in one pass if the back end can.
  void fold_and_copy(Fold fold, const Strided& to, Digest* digest) const {
    Fold fused = fold;
    fused.copy = to;
    fused.digest = digest;
    if (steps.can_copy(fused)) {
      fold = fused;
    } else {
      steps.run(CopyMatrix{fold.x, to, fold.rows, fold.panels.cols, fold.batches, 1, digest}, Lane::main);
    }
    steps.fold(fold, Lane::main);
  }

  /// With a digest, the old C is saved on the way.
  void measure_old(const Problem& part, const Sums& sums, Digest* digest) const {
    Fold fold = fold_of(part, sums, Levels::old, true);
    if (digest == nullptr) {
      steps.fold(fold, Lane::main);
    } else {
      fold.x = c;
      fold_and_copy(fold, part.old, digest);
    }
  }

  void predict(const Problem& part, const Sums& sums) const {
    steps.multiply({.precision = part.precision,
                    .m = part.m,
                    .n = sums.encoded.batch_stride / sums.encoded.leading,
                    .k = part.k,
                    .batches = part.batches,
                    .a = part.a,
                    .b = sums.encoded,
                    .result = sums.predicted},
                   Lane::side);
  }

  void fold_result(const Problem& part, const Sums& sums) const {
    Fold fold = fold_of(part, sums, Levels::result, false);
    if (part.rounded) {
      fold.overflow_word = size_word(part.rounded.storage == Storage::f16 ? 65520.0F : 0x1.FFp127F);
      fold_and_copy(fold, part.rounded, nullptr);
    } else {
      steps.fold(fold, Lane::main);
    }
  }
};

}  // namespace checkmat::detail
