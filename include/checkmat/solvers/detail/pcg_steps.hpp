#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <checkmat/solvers/detail/convergence.hpp>
#include <checkmat/solvers/detail/diagonal.hpp>
#include <checkmat/solvers/detail/fault_log.hpp>
#include <checkmat/solvers/detail/pcg_checks.hpp>
#include <checkmat/solvers/detail/pcg_iterations.hpp>
#include <checkmat/solvers/detail/snapshots.hpp>

namespace checkmat::detail {

/// The host's part of the iteration. A copy of it goes with each snapshot.
struct PcgState {
  Size iteration = 0;
  PcgScalars scalars;
  Stop stop = Stop::limit;  ///< why the last iterations ended
  Residual residual;
  Convergence convergence;
};

/// The workspace of PCG and its whole steps. A step that meets a fault which it cannot repair on the spot
/// returns it, and leaves x, r and p to a rollback.
template <Backend B, Real T>
class PcgSteps {
 public:
  using Space = typename B::Space;

  /// `diagonal` may be null.
  PcgSteps(std::shared_ptr<SparsePlan<B, T>> plan, std::shared_ptr<Diagonal<B, T>> diagonal)
      : plan_{std::move(plan)},
        diagonal_{std::move(diagonal)},
        r_{allocate<T>(matrix().context(), size())},
        p_{allocate<T>(matrix().context(), size())},
        q_{allocate<T>(matrix().context(), size())},

        snapshots_{matrix().context(), size()},
        log_{settings()} {}

  [[nodiscard]] SparsePlan<B, T>& plan() const { return *plan_; }
  [[nodiscard]] const Settings& settings() const { return plan_->settings(); }
  [[nodiscard]] FaultLog& log() { return log_; }
  [[nodiscard]] double scale() const { return data_.scale; }
  [[nodiscard]] Size nonpositive_row() const { return diagonal_ ? diagonal_->nonpositive_row() : no_row; }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return 3 * r_.size_bytes() + history_.size_bytes() + snapshots_.workspace_bytes() +
           (diagonal_ ? diagonal_->workspace_bytes() : 0);
  }

  /// `length` is the most iterations in one step, or 0 to keep no history.
  void keep_history(Size length) {
    if (length != history_.size()) history_ = allocate<double>(matrix().context(), length);
  }

  /// Takes up a system, and returns the scalars that go with its x.
  PcgScalars begin(const T* b, T* x) {
    if (diagonal_) diagonal_->refresh();
    log_ = FaultLog{settings()};
    data_ = {.a = matrix().encoded(),
             .inverse = diagonal_ ? diagonal_->inverse() : InverseDiagonal<T>{},
             .b = b,
             .x = x,
             .r = r_.data(),
             .p = p_.data(),
             .q = q_.data()};
    const auto start = crew().run(PcgStart<T>{data_});
    b_digest_ = start.b;
    data_.zero_b = start.largest_b == 0;
    // A bad diagonal ends the solve at once, and may be blamed only if a product has vouched for the matrix.
    zero_guess_ = start.nonzero_x == 0 && nonpositive_row() == no_row;
    if (const auto largest = from_bits<double>(start.largest_b); largest > 0 && is_finite(largest)) {
      data_.scale = std::scalbn(1.0, -greatest(std::ilogb(largest), -1000));
    }
    data_.strikes = rehearsal_.begin(matrix().context(), true, [&] { return targets(); });
    return {.digests = {.x = start.x}, .rho = {}};
  }

  void end() { rehearsal_.end(matrix().context()); }

  /// Iterates up to iteration `until`, settling suspicions on the way. Appends each ‖r‖ to `history` if
  /// asked.
  Finding iterate(PcgState& state, Size until, std::vector<double>& history) {
    const double goal = state.convergence.goal();
    IterationsArguments<T> arguments{
        .data = {}, .start = {}, .goal_squared = goal * goal, .history = history_.data()};
    while (true) {
      arguments.data = data_;
      arguments.start = state.scalars;
      arguments.limit = until - state.iteration;
      const IterationsResult result =
          dispatch(matrix().layout().format, settings().checking, [&]<Format F, bool Checked> {
            return data_.strikes.count > 0 ? crew().run(PcgIterations<T, F, Checked, true>{arguments})
                                           : crew().run(PcgIterations<T, F, Checked, false>{arguments});
          });
      state.iteration += result.done;
      data_.strikes.first_step += result.done;
      if (result.stop == Stop::fault) return finding_for(result.evidence);
      state.scalars = result.scalars;
      state.stop = result.stop;
      if (history_.size() > 0) {
        for (const double squared :
             download(matrix().context(), VectorView<double, Space>{history_.data(), result.done})) {
          history.push_back(std::sqrt(squared) / scale());
        }
      }
      if (result.stop != Stop::suspicion) return {};

      // The audited product did not repeat, which proves a fault in one of the two.
      if (arguments.audited && result.done == 0) return finding_for(Evidence::arithmetic);
      if (const Finding rows = crew().run(Audit<T>{matrix().layout(), data_.p, data_.q}).finding())
        return rows;
      if (const Finding damage = matrix().scrub()) {
        log_.add_repaired(damage, state.iteration);
      } else {
        log_.add_cleared();
      }
      arguments.audited = true;
      arguments.audited_product = result.product;
    }
  }

  /// Recomputes b − A·x: from a checked product and, if `accurate`, again in twice the precision of a double.
  Finding measure(PcgState& state, bool accurate) {
    const bool checking = settings().checking;
    const bool zero_x = accurate && zero_guess_ && state.iteration == 0;
    const bool multiply = checking && !zero_x;
    bool verifiable = multiply;
    if (multiply) {
      const Verdict verdict = plan_->run({.a = data_.a,
                                          .x = data_.x,
                                          .y = data_.q,
                                          .max_retries = settings().max_retries,
                                          .strikes = data_.strikes});
      for (const Finding& finding : {verdict.stored, verdict.computed}) {
        if (verdict.status == Status::failed && finding.action == Action::gave_up)
          return matrix().located(finding);
        if (finding) log_.add_repaired(matrix().located(finding), state.iteration);
      }
      if (verdict.cleared) log_.add_cleared();
      verifiable = verdict.status != Status::unchecked;
    }
    const ResidualResult result = accurate ? crew().run(PcgResidual<T, true>{data_, multiply, zero_x})
                                           : crew().run(PcgResidual<T, false>{data_});
    const ResidualNorms& norms = result.norms;
    residual_digest_ = norms.ledger.balance;
    state.residual = {.norm = std::sqrt(norms.residual.value),
                      .recurrence = std::sqrt(state.scalars.residual_squared),
                      .drift = std::sqrt(norms.drift),
                      .b_norm = std::sqrt(norms.b.value)};
    if (!checking) return {};
    if (norms.b_digest != b_digest_) return finding_for(Evidence::right_hand_side);
    if (norms.x_digest != state.scalars.digests.x || norms.r_digest != state.scalars.digests.r)
      return finding_for(Evidence::vector_digest);
    // The scale brings b near 1, or to 2⁻⁷⁴ at the least. A wrong one could make every norm vanish.
    const bool scale_holds = data_.zero_b || !(state.residual.b_norm < 0x1p-80);
    if (norms.ledger.wrong != 0 || !scale_holds) return finding_for(Evidence::arithmetic);
    // The product just before could judge every row, so the matrix has changed since.
    if (verifiable && result.audit.unverifiable > 0) return finding_for(Evidence::matrix_digest);
    if (!norms.residual.holds(result.chain) || !norms.b.holds(result.chain))
      return finding_for(Evidence::inner_product);
    return result.audit.finding();
  }

  /// Starts the recurrence from the residual that the last, accurate, measure() found.
  Finding restart(PcgState& state) {
    const auto [sums, evidence] = crew().run(PcgRestart<T>{data_, residual_digest_});
    if (settings().checking && evidence != Evidence::none) return finding_for(evidence);
    state.scalars = {.digests = {state.scalars.digests.x, sums.digests.r, sums.digests.p},
                     .rho = sums.rho,
                     .residual_squared = state.residual.norm * state.residual.norm};
    state.stop = stop_for(sums.rho.value, Stop::indefinite_preconditioner);
    return {};
  }

  /// Verifies x, r and p, and makes them the snapshot.
  Finding save(const PcgState& state) {
    if (!settings().checking || snapshots_.save(crew(), live(), state.scalars.digests)) return {};
    return finding_for(Evidence::vector_digest);
  }

  /// Repairs all stored data. Where damage explains `fault`, the fault takes its name.
  void scrub(Finding& fault, Size iteration) {
    const auto take = [&](const Finding& damage, bool explains) {
      if (damage && explains) fault = damage;
      if (damage && !explains) log_.add_repaired(damage, iteration);
    };
    const auto scrub_vault = [&](const Parity& parity, Site site) {
      return crew().run(Scrub{parity}).finding(site);
    };
    take(matrix().scrub(), fault.site == Site::matrix_value);
    if (diagonal_)
      take(scrub_vault(diagonal_->parity(), Site::preconditioner), fault.evidence == Evidence::vector_digest);
    take(scrub_vault(snapshots_.newest_parity(), Site::snapshot), false);
  }

  /// Brings back the vectors of `snapshot`, the state last saved. False if they are beyond repair.
  [[nodiscard]] bool restore(const PcgState& snapshot) {
    ++data_.strikes.first_step;
    for (int attempt = 0; attempt <= settings().max_retries; ++attempt) {
      if (snapshots_.restore(crew(), live(), snapshot.scalars.digests)) return true;
    }
    return false;
  }

 private:
  [[nodiscard]] StoredMatrix<B, T>& matrix() const { return plan_->matrix(); }
  [[nodiscard]] Crew<B>& crew() const { return matrix().crew(); }
  [[nodiscard]] Index size() const { return matrix().layout().rows; }
  [[nodiscard]] VectorSet<T> live() const { return {data_.x, data_.r, data_.p}; }

  [[nodiscard]] static Finding finding_for(Evidence evidence) {
    Site site = Site::compute;
    if (evidence == Evidence::vector_digest || evidence == Evidence::right_hand_side) site = Site::vector;
    if (evidence == Evidence::matrix_digest || evidence == Evidence::borrowed_matrix)
      site = Site::matrix_value;
    if (evidence == Evidence::inner_product) site = Site::scalar;
    return {.evidence = evidence, .site = site};
  }

  /// What a solve offers to the injector.
  [[nodiscard]] std::vector<Target> targets() const {
    std::vector<Target> all = product_targets(matrix());
    const Size n = size();
    for (const Hook update : {Hook::residual, Hook::solution, Hook::direction}) {
      all.push_back(
          {.site = Site::compute, .hook = update, .length = n, .weight = 2 * static_cast<double>(n)});
    }
    all.push_back(
        {.site = Site::scalar, .hook = Hook::scalar, .length = static_cast<Size>(PcgScalar::count)});
    if (diagonal_) all.push_back(memory_target(Site::preconditioner, data_.inverse.values, n));
    for (const auto vector : {&VectorSet<T>::x, &VectorSet<T>::r, &VectorSet<T>::p}) {
      all.push_back(memory_target(Site::vector, live().*vector, n));
      all.push_back(memory_target(Site::snapshot, snapshots_.vectors(0).*vector, n));
      all.back().twin = snapshots_.vectors(1).*vector;
      all.back().trigger = data_.r;
    }
    return all;
  }

  std::shared_ptr<SparsePlan<B, T>> plan_;
  std::shared_ptr<Diagonal<B, T>> diagonal_;
  Buffer<T, Space> r_;
  Buffer<T, Space> p_;
  Buffer<T, Space> q_;
  Buffer<double, Space> history_;
  Snapshots<B, T> snapshots_;
  Rehearsal<B> rehearsal_;

  // Of the solve in hand.
  PcgData<T> data_;
  Digest b_digest_ = 0;
  Digest residual_digest_ = 0;
  bool zero_guess_ = false;
  FaultLog log_;
};

}  // namespace checkmat::detail
