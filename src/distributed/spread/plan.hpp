#pragma once

// q = block·x + boundary·ghosts. The halo travels while the block is multiplied.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/rehearsal.hpp>
#include <checkmat/solvers/detail/staged_programs.hpp>

#include "distributed/spread/halo.hpp"
#include "distributed/spread/range.hpp"
#include "solvers/amg/checked_copy.hpp"
#include "solvers/maps/cycle.hpp"

namespace checkmat::detail {

class CudaRuntime;

template <Backend B, Real T>
class RankPlan final : public SpreadPlan<T> {
 public:
  using Plan = std::shared_ptr<SparsePlan<B, T>>;

  RankPlan(Plan block, std::shared_ptr<Peers> peers, const RankPart<T>& part, const MessageMemory& memory)
      : block_{std::move(block)},
        boundary_{std::make_shared<SparsePlan<B, T>>(context(), source_of(part), SparseOptions{})},
        peers_{std::move(peers)},
        place_{part.place},
        norm_{norm_bound(part)},
        inner_{product_with(block_)},
        outer_{product_with(boundary_)},
        halo_{context(), part.halo, part.block.rows, memory},
        boundary_rows_{context(), part.halo.boundary_rows},
        terms_{allocate<T>(context(), boundary_rows_.size())},
        sums_{allocate<AccurateRow>(context(), boundary_rows_.size())} {}

  [[nodiscard]] Index rows() const override { return block_->matrix().layout().rows; }
  [[nodiscard]] const Settings& settings() const override { return block_->settings(); }
  [[nodiscard]] Peers& peers() const override { return *peers_; }
  [[nodiscard]] const RankPlace& place() const override { return place_; }

  [[nodiscard]] Digest content() const override {
    return boundary_->matrix().content() + boundary_rows_.digest();
  }

  [[nodiscard]] std::size_t workspace_bytes() const override {
    return halo_.workspace_bytes() + terms_.size_bytes() + sums_.size_bytes() + old_.size_bytes();
  }

  std::optional<Obstacle> prepare(FaultLog& /*log*/) override { return std::nullopt; }
  Finding confirm(const Strikes& /*strikes*/) override { return {}; }
  void distrust() override {}

  Applied apply(const Application<T>& call) override {
    iteration_ = call.iteration;
    const Finding packing = halo_.begin(*peers_, call.in, call.strikes);
    const Finding started = inner_.start(call);
    peers_->end_exchange();
    const Applied q = inner_.finish(call, started);
    const Applied ghosts = halo_.unpack(call.strikes);
    for (const Finding& fault : {packing, ghosts.fault, q.fault}) {
      if (fault && settings().checking) return {.fault = fault};
    }
    return boundary_rows_.size() > 0 ? add_boundary(call, q.digest, ghosts.digest) : q;
  }

  BoundarySums boundary_sums() override {
    StoredMatrix<B, T>& matrix = boundary_->matrix();
    if (sums_.size() > 0)
      matrix.crew().enqueue(SumBoundary<T>{matrix.layout(), halo_.ghosts(), sums_.data()});
    return {boundary_rows_.data(), sums_.data(), boundary_rows_.size()};
  }

  void scrub(std::vector<Finding>& damage) override {
    damage.push_back(boundary_->matrix().scrub());
    damage.push_back(boundary_rows_.scrub(context()));
    halo_.scrub(damage);
  }

  Finding blame(Accord& accord) override {
    const Finding own = accord.own_fault();
    if (accord.all(own.site != Site::halo)) return own;
    const bool whole = halo_.left_whole();
    if (accord.all(whole)) return own;
    if (!whole && !own) return bad_halo;
    return whole && own.site == Site::halo ? Finding{} : own;
  }

  void offer(std::vector<Target>& targets, int /*first_stage*/) override {
    for (int channel = 0; channel < Peers::channels; ++channel) {
      targets.push_back({.site = Site::reduction,
                         .hook = Hook::output,
                         .length = peers_->message_words(),
                         .stage = SpreadStage::first_channel - channel});
    }
    halo_.offer(targets);
    const Size count = boundary_rows_.size();
    if (count == 0) return;
    for (Target& target : product_targets(boundary_->matrix())) {
      target.stage = SpreadStage::boundary;
      targets.push_back(std::move(target));
    }
    targets.push_back(boundary_rows_.target());
    targets.push_back({.hook = Hook::combination,
                       .length = count,
                       .weight = static_cast<double>(count),
                       .stage = SpreadStage::adding});
  }

  void watch(FaultLog& log, const Strikes& strikes) override {
    Peers::Watcher watcher{
        .found = [this, &log](const Finding& fault) { log.add_repaired(fault, iteration_); }};
    if (strikes.count > 0)
      watcher.strike = [this, strikes](int channel, auto words) { strike_message(strikes, channel, words); };
    peers_->watch(std::move(watcher));
  }

  Report multiply(T alpha, const T* x, T beta, T* y) override {
    if (beta != 0 && old_.size() != rows()) old_ = allocate<T>(context(), rows());
    Accord accord{settings(), peers_.get(), "spmv"};
    iteration_ = -1;
    watch(accord.log(), {});
    const std::uint64_t tries =
        settings().checking ? static_cast<std::uint64_t>(settings().max_retries) + 1 : 0;
    if (!accord.same(2 * tries + (alpha == 0 ? 1 : 0))) {
      if (accord.same(tries)) throw InvalidArgument{"alpha", "is 0 on some ranks only"};
      throw InvalidArgument{"context", "has other checking or retries than another rank's"};
    }
    Scaling scaling{alpha, beta};
    if (beta != 0) scaling.old = keep_old(y, accord.log());
    const Strikes strikes = rehearsal_.begin(context(), false, [&] { return targets_of(scaling); });
    watch(accord.log(), strikes);
    Report report;
    rehearsal_.around(context(), [&] {
      report.status = until_right(accord, {x, 0, y, strikes, &accord.log(), -1}, scaling);
    });
    watch(accord.log(), {});
    accord.unify(report);
    return report;
  }

  void update(const RankPart<T>& part) override {
    boundary_->update(source_of(part));
    place_ = part.place;
    norm_ = norm_bound(part);
  }

  CsrMatrix<double> block_copy() override {
    auto copy = checked_copy(
        block_->matrix(), 0, "cholesky-factor",
        [&](const char* operation, const Finding& fault) { settings().announce(operation, fault); });
    if (!copy) throw DeviceError{"the matrix is damaged"};
    return std::move(copy->matrix);
  }

 private:
  struct Scaling {
    T alpha = 1;
    T beta = 0;
    VectorSurvey old{};  ///< of y as it was given

    [[nodiscard]] bool needed() const { return alpha != 1 || beta != 0; }
  };

  [[nodiscard]] const B& context() const { return block_->matrix().context(); }

  [[nodiscard]] CsrSource<B, T> source_of(const RankPart<T>& part) const {
    return {context(), part.boundary.view()};
  }

  [[nodiscard]] Cycle<B, T> product_with(const Plan& plan) const {
    Recipe<B, T> recipe;
    recipe.multiply(plan, input_vector);
    return {context(), std::move(recipe).steps()};
  }

  Applied add_boundary(const Application<T>& call, Digest q, Digest ghosts) {
    const Applied terms =
        outer_.apply({halo_.ghosts(), ghosts, terms_.data(), at_stage(call.strikes, SpreadStage::boundary),
                      call.log, call.iteration});
    if (terms.fault) return terms;
    const HaloSums sums =
        halo_.crew().run(AddBoundary<T>{boundary_rows_.size(), boundary_rows_.data(), terms_.data(), call.out,
                                        rows(), at_stage(call.strikes, SpreadStage::adding)});
    if (!settings().checking) return {};
    if (sums.list != boundary_rows_.digest()) return {.fault = bad_list};
    if (sums.read != terms.digest) return {.fault = finding_for(Evidence::vector_digest)};
    return {sums.wrong == 0 ? Finding{} : finding_for(Evidence::arithmetic), q + sums.written};
  }

  std::vector<Target> targets_of(const Scaling& scaling) {
    std::vector<Target> targets;
    if (scaling.alpha != 0) {
      targets = product_targets(block_->matrix());
      offer(targets, 0);
    }
    if (scaling.needed() && rows() > 0) {
      targets.push_back({.hook = Hook::combination,
                         .length = rows(),
                         .weight = static_cast<double>(rows()),
                         .stage = SpreadStage::scaling});
    }
    return targets;
  }

  VectorSurvey survey(const T* vector) {
    return block_->matrix().crew().run(SurveyVector<T>{vector, rows()});
  }

  /// Copies y, which a retry needs. A copy that stays wrong is found where it is read.
  VectorSurvey keep_old(const T* y, FaultLog& log) {
    for (int retry = 0;; ++retry) {
      checkmat::copy(context(), VectorView<const T, typename B::Space>{y, rows()}, old_);
      if (!settings().checking) return {};
      const VectorSurvey given = survey(y);
      if (survey(old_.data()).digest == given.digest || retry >= settings().max_retries) return given;
      log.add_repaired(finding_for(Evidence::vector_digest), -1);
    }
  }

  Applied apply_scaled(const Application<T>& call, const Scaling& scaling) {
    Crew<B>& crew = block_->matrix().crew();
    const Applied q = scaling.alpha != 0 ? apply(call) : Applied{};
    if (q.fault || !scaling.needed()) return q;
    const HaloSums sums = crew.run(ScaleProduct<T>{rows(), scaling.alpha, scaling.beta, old_.data(), call.out,
                                                   at_stage(call.strikes, SpreadStage::scaling)});
    if (sums.read != q.digest + scaling.old.digest) return {.fault = finding_for(Evidence::vector_digest)};
    return {sums.wrong == 0 ? Finding{} : finding_for(Evidence::arithmetic), sums.written};
  }

  /// All ranks multiply again until none has a fault.
  Status until_right(Accord& accord, Application<T> call, const Scaling& scaling) {
    Crew<B>& crew = block_->matrix().crew();
    for (int retry = 0;; ++retry, ++call.strikes.first_step) {
      if (call.strikes.count > 0) crew.enqueue(BeginStep{call.strikes});
      const VectorSurvey x = settings().checking && scaling.alpha != 0 ? survey(call.in) : VectorSurvey{};
      call.in_digest = x.digest;
      Applied q = apply_scaled(call, scaling);
      if (!settings().checking) {
        context().synchronize();
        return Status::unchecked;
      }
      const VectorSurvey y = survey(call.out);
      if (!q.fault && y.digest != q.digest) q.fault = finding_for(Evidence::vector_digest);
      const ProductRange own = range_of(scaling.alpha, norm_, x.largest, scaling.beta, scaling.old.largest);
      Share all = accord.combine(Share{.maxima = own, .fault = q.fault});
      if (!all.fault) return can_be_checked<T>(all.maxima) ? Status::clean : Status::unchecked;

      all.fault = accord.agree(explained(blame(accord), accord.log()));
      all.fault.persistent = retry > 0;
      all.fault.action = retry < settings().max_retries ? Action::replayed : Action::gave_up;
      accord.note(all.fault, -1);
      if (all.fault.action == Action::gave_up) return Status::failed;
    }
  }

  /// Repairs the stored data. Damage there gives its name to this rank's fault.
  Finding explained(Finding own, FaultLog& log) {
    std::vector<Finding> found{block_->matrix().scrub()};
    scrub(found);
    for (const Finding& damage : found) {
      if (damage && own) own = damage;
      if (damage && !own) log.add_repaired(damage, -1);
    }
    return own;
  }

  /// The strikes lie in the back end's memory, and a reduction on the host.
  void strike_message(const Strikes& strikes, int channel, std::span<std::uint64_t> words) const {
    const VectorView<Strike, typename B::Space> resident{strikes.list, strikes.count};
    std::vector<Strike> list = download(context(), resident);
    const Strikes here{list.data(), strikes.count, SpreadStage::first_channel - channel};
    if (std::ranges::count(list, here.stage, &Strike::stage) == 0) return;
    for (std::size_t k = 0; k < words.size(); ++k)
      words[k] = to_bits(here.hit(Hook::output, static_cast<Size>(k), from_bits<double>(words[k])));
    for (Strike& strike : list) {
      if (strike.stage == here.stage && strike.fired != 0) strike.armed = strike.persistent;  // one message
    }
    checkmat::copy(context(), list, resident);
  }

  Plan block_;
  Plan boundary_;
  std::shared_ptr<Peers> peers_;
  RankPlace place_;
  double norm_;
  Cycle<B, T> inner_;
  Cycle<B, T> outer_;
  Halo<B, T> halo_;
  KeptList<B> boundary_rows_;
  Buffer<T, typename B::Space> terms_;
  Buffer<AccurateRow, typename B::Space> sums_;
  Buffer<T, typename B::Space> old_;  ///< y before a product with β ≠ 0
  Rehearsal<B> rehearsal_;
  Size iteration_ = -1;  ///< of the latest product
};

/// For the messages of a context whose own memory the peers may not reach. Its library defines it.
[[nodiscard]] std::shared_ptr<void> staging_memory(const CudaRuntime& runtime, std::size_t bytes);

template <Backend B, Real T>
std::shared_ptr<SpreadPlan<T>> make_spread_plan(const std::shared_ptr<SparsePlan<B, T>>& block,
                                                const std::shared_ptr<Peers>& peers, const RankPart<T>& part,
                                                [[maybe_unused]] bool direct) {
  const B& context = block->matrix().context();
  return std::make_shared<RankPlan<B, T>>(block, peers, part, [&](std::size_t bytes) {
    if constexpr (std::same_as<typename B::Space, Device>) {
      if (!direct && bytes > 0) return staging_memory(*Access::state(context), bytes);
    }
    const auto buffer = std::make_shared<Buffer<std::byte, typename B::Space>>(
        allocate<std::byte>(context, static_cast<Size>(bytes)));
    return std::shared_ptr<void>{buffer, buffer->data()};
  });
}

}  // namespace checkmat::detail
