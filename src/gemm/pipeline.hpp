#pragma once

// The order of the steps in one checked product.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <span>

#include "gemm/compare.hpp"
#include "gemm/fold.hpp"
#include "gemm/foreign.hpp"
#include "gemm/scheme.hpp"
#include "gemm/settle.hpp"

namespace checkmat::detail {

/// Work in one lane runs in order. Work in the side lane may overlap the main one, which is the user's
/// stream.
enum class Lane : std::uint8_t { main, side };

/// A back end's kernels for dense products. They are enqueued, and take no memory from the context.
template <class S>
concept GemmSteps =
    Runtime<typename S::Runtime> && requires(S steps, const Problem problem, const Fold fold,
                                             const CompareSums compare, const Settle settle, Lane lane) {
      steps.prepare(problem);  // refuses a precision that the device lacks
      { steps.costs() } -> std::same_as<GemmCosts>;
      { steps.capturing() } -> std::same_as<bool>;
      { steps.mailbox() } -> std::same_as<GemmVerdict*>;     // host memory that kernels can write
      steps.multiply(problem);                               // by the vendor's library, in the main lane
      steps.predict(problem);                                // the same for an encoded B, in the side lane
      { steps.leaves_gaps(problem) } -> std::same_as<bool>;  // in which B can be encoded meanwhile
      { steps.can_copy(fold) } -> std::same_as<bool>;
      steps.fold(fold, lane);
      steps.run(CopyMatrix{}, lane);  // or any other Job
      steps.compare(compare);
      steps.settle(settle);
      steps.synchronize();
      steps.mark(lane);
      steps.await(lane, lane);  // the first waits for the latest mark of the second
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
  const Callback* foreign = nullptr;  ///< if set, forms the product

  /// The vendor's product alone.
  void multiply() const {
    const Problem& p = problem;
    if (foreign != nullptr) {
      (*foreign)();
    } else if (p.k == 0) {
      copy(c, p.result, p.beta);
    } else {
      if (p.beta != 0 && c.data != p.result.data) copy(c, p.result);
      steps.multiply(p);
    }
    strike(after_product, p, Lane::main);
  }

  /// `settle` has all that does not depend on the part. If it has an `answer`, this waits for that.
  void run(Settle settle) const {
    const Problem& p = problem;
    const bool saves = p.beta != 0 && p.old.data != c.data;
    if (saves) settle.saved = {p.old.data, p.old.storage, p.m * p.n * p.batches};
    // One pass saves C and folds it, if the whole product has one set of checksums.
    const bool fuses = saves && scheme.checksums && scheme.parts == 1;
    if (saves && !fuses) copy(c, p.old, 1, &settle.docket->saving);

    if (!scheme.checksums) {
      multiply();
      if (p.rounds_early()) copy(p.result, p.rounded);
      steps.settle(settle);
    }
    bool idle = false;
    for (Size index = 0; scheme.checksums && index < scheme.parts; ++index) {
      settle.problem = scheme.part(p, index);
      settle.queue.cover(settle.problem);
      settle.continues = index > 0;
      settle.is_last = index + 1 == scheme.parts;
      // A caller that waits anyway need not launch the audit only to have it find nothing to do.
      GemmVerdict* const answer = scheme.parts == 1 ? settle.answer : nullptr;
      if (answer != nullptr) *answer = {};
      steps.compare({form_sums(settle.problem, index == 0, fuses ? &settle.docket->saving : nullptr),
                     settle.problem.m, settle.problem.batches, p.alpha, settle.thresholds, settle.queue,
                     settle.docket, settle.continues, answer});
      if (answer != nullptr) steps.synchronize();
      idle = answer != nullptr && answer->suspicions == 0;
      if (!idle) steps.settle(settle);
    }

    const bool rounds_late = p.rounded && !p.rounds_early();
    if (rounds_late) copy(p.result, p.rounded);
    if (settle.answer != nullptr && (rounds_late || !idle)) steps.synchronize();
  }

 private:
  /// The main lane waits for the side lane.
  void join() const {
    steps.mark(Lane::side);
    steps.await(Lane::main, Lane::side);
  }

  /// The checksums of one part. The whole product is formed along with the first, and the side lane fills the
  /// gaps that it leaves. With a digest, the old C is saved too.
  Sums form_sums(const Problem& part, bool is_first, Digest* digest) const {
    Sums sums;
    place_sums(part, scratch, levels, sums);
    if (part.beta != 0) measure_old(part, sums, digest);
    const bool product_first = is_first && steps.leaves_gaps(problem);
    steps.mark(Lane::main);
    if (product_first) multiply();
    steps.await(Lane::side, Lane::main);
    steps.fold(fold_of(part, sums, Levels::b, true), Lane::side);
    if (is_first && !product_first) multiply();

    Fold again = fold_of(part, sums, Levels::b, false);
    again.prime = {sums.encoded, sums.predicted, part.batches, sums.canary_col()};
    steps.fold(again, Lane::side);
    if (part.beta != 0) steps.fold(fold_of(part, sums, Levels::old, false), Lane::side);
    join();
    if (is_first) strike(after_encoding, part, Lane::side);
    predict(part, sums);
    fold_result(part, sums);
    join();
    if (is_first) strike(after_sums, part, Lane::main);
    return sums;
  }

  void copy(const Strided& from, const Strided& to, double factor = 1, Digest* digest = nullptr) const {
    steps.run(CopyMatrix{from, to, problem.m, problem.n, problem.batches, factor, digest}, Lane::main);
  }

  void strike(Moment moment, const Problem& part, Lane lane) const {
    const auto due = [&](const Strike& s) { return s.step == moment && (s.persistent || !is_replay); };
    if (std::ranges::any_of(drawn, due)) steps.run(Inject{part, strikes, moment, is_replay}, lane);
  }

  [[nodiscard]] static Fold fold_of(const Problem& p, const Sums& sums, Levels::Of matrix, bool measures) {
    const bool is_b = matrix == Levels::b;
    return {.x = is_b                    ? p.b
                 : matrix == Levels::old ? p.old
                                         : p.result,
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
    steps.predict({.precision = part.precision,
                   .m = part.m,
                   .n = sums.canary_col() + 1,
                   .k = part.k,
                   .batches = part.batches,
                   .beta = Sums::canary_beta,
                   .a = part.a,
                   .b = sums.encoded,
                   .result = sums.predicted});
  }

  void fold_result(const Problem& part, const Sums& sums) const {
    Fold fold = fold_of(part, sums, Levels::result, false);
    if (part.rounded)
      fold.overflow_word = size_word(part.rounded.storage == Storage::f16 ? 65520.0F : 0x1.FFp127F);
    if (part.rounds_early()) {
      fold_and_copy(fold, part.rounded, nullptr);
    } else {
      steps.fold(fold, Lane::main);
    }
  }
};

}  // namespace checkmat::detail
