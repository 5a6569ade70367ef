#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/solvers/detail/fused_iterations.hpp>
#include <checkmat/solvers/detail/maps.hpp>
#include <checkmat/solvers/detail/pcg_checks.hpp>
#include <checkmat/solvers/detail/snapshots.hpp>
#include <checkmat/solvers/detail/spread_iterations.hpp>

namespace checkmat::detail {

/// A matrix or an operator of the caller's, and at most one preconditioner.
template <Backend B, Real T>
struct PcgSystem {
  B context;
  Index rows = 0;
  std::shared_ptr<SparsePlan<B, T>> plan{};
  std::shared_ptr<LinearMap<T>> custom{};
  std::shared_ptr<SpreadMatrix<T>> spread{};  ///< a rank's rows, of which `plan` is the block on the diagonal
  std::shared_ptr<Diagonal<B, T>> diagonal{};
  std::shared_ptr<LinearMap<T>> preconditioner{};
};

/// The workspace of PCG and its whole steps. A step that meets a fault which it cannot repair on the spot
/// returns it, and leaves x, r and p to a rollback. A matrix with a diagonal preconditioner iterates in one
/// fused kernel, and anything else in stages. Over several ranks, each step returns the same on all.
template <Backend B, Real T>
class PcgSteps {
 public:
  using Context = B;
  using Value = T;
  using Space = typename B::Space;

  explicit PcgSteps(PcgSystem<B, T> system)
      : context_{system.context},
        size_{system.rows},
        plan_{system.plan},
        spread_{system.spread},
        scales_{!system.preconditioner},
        r_{allocate<T>(context_, size_)},
        p_{allocate<T>(context_, size_)},
        q_{allocate<T>(context_, size_)},
        snapshots_{context_, size_},
        accord_{settings(), spread_ ? &spread_->peers() : nullptr, "pcg"} {
    if (spread_) {
      staged_ =
          std::make_unique<SpreadIterations<B, T>>(context_, spread_, system.preconditioner, system.diagonal);
    } else if (plan_ && !system.preconditioner) {
      diagonal_ = std::move(system.diagonal);
    } else {
      staged_ = std::make_unique<StagedIterations<B, T>>(
          context_, plan_ ? Maps<B, T>::product(plan_) : system.custom,
          system.preconditioner ? system.preconditioner
                                : Maps<B, T>::scaling(context_, size_, system.diagonal));
    }
  }

  /// Null for an operator of the caller's.
  [[nodiscard]] SparsePlan<B, T>* plan() const { return plan_.get(); }
  [[nodiscard]] SpreadMatrix<T>* spread() const { return spread_.get(); }
  [[nodiscard]] const B& context() const { return context_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool scales() const { return scales_; }  ///< whether M is diagonal
  [[nodiscard]] const Settings& settings() const { return Access::state(context_)->settings; }
  [[nodiscard]] Accord& accord() { return accord_; }
  [[nodiscard]] double scale() const { return data_.scale; }
  [[nodiscard]] VectorSet<T> live() const { return {data_.x, data_.r, data_.p}; }
  [[nodiscard]] Digest b_digest() const { return b_digest_; }
  [[nodiscard]] const std::optional<Obstacle>& obstacle() const { return obstacle_; }

  [[nodiscard]] std::size_t workspace_bytes() const {
    return 3 * r_.size_bytes() + history_.size_bytes() + snapshots_.workspace_bytes() +
           (diagonal_ ? diagonal_->workspace_bytes() : 0) + (staged_ ? staged_->workspace_bytes() : 0);
  }

  /// `length` is the most iterations in one step, or 0 to keep no history.
  void keep_history(Size length) {
    if (length != history_.size()) history_ = allocate<double>(context_, length);
  }

  /// Takes up a system, and returns the scalars that go with its x.
  PcgScalars begin(const T* b, T* x) {
    accord_ = {settings(), accord_.peers(), "pcg"};
    if (spread_) spread_->watch(log(), {});
    prepare();
    data_ = {.rows = size_,
             .a = plan_ ? plan_->matrix().encoded() : EncodedMatrix<T>{},
             .inverse = diagonal_ ? diagonal_->inverse() : InverseDiagonal<T>{},
             .b = b,
             .x = x,
             .r = r_.data(),
             .p = p_.data(),
             .q = q_.data()};
    const auto start = survey();
    b_digest_ = start.b;
    data_.zero_b = start.largest_b == 0;
    // An obstacle ends the solve at once, and the matrix may be blamed only if a product has vouched for it.
    zero_guess_ = start.nonzero_x == 0 && !obstacle_;
    if (const auto largest = from_bits<double>(start.largest_b); largest > 0 && is_finite(largest)) {
      data_.scale = std::scalbn(1.0, -greatest(std::ilogb(largest), -1000));
    }
    data_.strikes = rehearsal_.begin(context_, true, [&] { return targets(); });
    if (spread_) spread_->watch(log(), data_.strikes);
    return {.digests = {.x = start.x}, .rho = {}};
  }

  /// Gives the report of `solve`, which takes the steps, and ends what begin() began.
  SolveReport carry_out(std::invocable auto&& solve) {
    SolveReport report;
    rehearsal_.around(context_, [&] { report = solve(); });
    if (spread_) spread_->watch(log(), {});
    if (report.status != Status::failed) return report;
    if (diagonal_) diagonal_->distrust();
    if (staged_) staged_->preconditioner().distrust();
    return report;
  }

  /// Iterates up to iteration `until`, settling suspicions on the way. Appends each ‖r‖ to `history` if
  /// asked.
  Finding iterate(PcgState& state, Size until, std::vector<double>& history) {
    if (staged_)
      return staged_->iterate(data_, accord_, state, until, history_.size() > 0 ? &history : nullptr);
    return iterate_fused(plan_->matrix(), data_, log(), state, until, history_.view(), history);
  }

  /// Recomputes b − A·x from a checked product. If `accurate`, it leaves that in q, and a matrix forms it
  /// again in twice the precision of a double.
  Finding measure(PcgState& state, bool accurate) {
    const Share all = accord_.combine(measure_own_rows(state, accurate));
    if (all.fault) return all.fault;
    state.residual = {.norm = std::sqrt(all.sums[0]),
                      .recurrence = std::sqrt(state.scalars.residual_squared),
                      .drift = std::sqrt(all.sums[1]),
                      .b_norm = std::sqrt(all.sums[2])};
    // The scale brings b near 1, or to 2⁻⁷⁴ at the least. A wrong one could make every norm vanish.
    const bool scale_holds = data_.zero_b || !(state.residual.b_norm < 0x1p-80);
    return scale_holds || !settings().checking ? Finding{} : accord_.agree(finding_for(Evidence::arithmetic));
  }

  /// Starts the recurrence from the residual that the last, accurate, measure() found.
  Finding restart(PcgState& state) {
    const auto [sums, evidence] = crew().run(PcgRestart<T>{data_, residual_digest_});
    if (const Finding fault = accord_.agree(settings().checking ? finding_for(evidence) : Finding{}))
      return fault;
    state.scalars = {.digests = {state.scalars.digests.x, sums.digests.r, sums.digests.p},
                     .rho = sums.rho,
                     .residual_squared = state.residual.norm * state.residual.norm};
    state.stop = stop_for(sums.rho.value, Stop::indefinite_preconditioner);
    return staged_ ? staged_->restart(data_, accord_, state) : Finding{};
  }

  /// For a state from another process. If M is no longer the one that made p, the directions start afresh,
  /// since CG would crawl from then on.
  void adopt(PcgState& state) {
    if (!staged_ || state.turn_due) return;
    auto& runtime = crew().runtime();
    runtime.copy(data_.q, data_.p, p_.size_bytes());
    PcgState fresh = state;
    const double rho = state.scalars.rho.value;
    if (!staged_->restart(data_, accord_, fresh) &&
        !(std::fabs(fresh.scalars.rho.value - rho) <= 1e-4 * rho)) {
      state = fresh;
    } else {
      runtime.copy(data_.p, data_.q, p_.size_bytes());
    }
  }

  /// Verifies x, r and p, and makes them the snapshot.
  Finding save(const PcgState& state) {
    if (!settings().checking) return {};
    const bool saved = snapshots_.save(crew(), live(), state.scalars.digests);
    const Finding fault = accord_.agree(saved ? Finding{} : finding_for(Evidence::vector_digest));
    if (fault && saved) snapshots_.retract();
    return fault;
  }

  /// Repairs all stored data. Where damage explains the fault, that takes its name.
  void scrub(Finding& agreed, Size iteration) {
    Finding fault = spread_ ? spread_->blame(accord_) : agreed;
    const auto take = [&](const Finding& damage, bool explains) {
      if (damage && explains) fault = damage;
      if (damage && !explains) log().add_repaired(damage, iteration);
    };
    if (plan_) take(plan_->matrix().scrub(), fault.site == Site::matrix_value);
    std::vector<Finding> others;
    if (diagonal_) others.push_back(diagonal_->scrub());
    if (staged_) staged_->preconditioner().scrub(others);
    if (!plan_ || spread_) staged_->matrix().scrub(others);
    for (const Finding& damage : others)
      take(damage, fault.evidence == Evidence::vector_digest || fault.evidence == Evidence::matrix_digest);
    take(crew().run(Scrub{snapshots_.newest_parity()}).finding(Site::snapshot), false);
    agreed = accord_.agree(fault);
  }

  /// Brings back the vectors of `snapshot`, the state last saved, unless they are beyond repair.
  Finding restore(const PcgState& snapshot) {
    ++data_.strikes.first_step;
    for (int attempt = 0; attempt <= settings().max_retries; ++attempt) {
      if (snapshots_.restore(crew(), live(), snapshot.scalars.digests)) return accord_.agree({});
    }
    return accord_.agree({.evidence = Evidence::stored_data, .site = Site::snapshot});
  }

 private:
  /// How q = A·x went.
  struct Measured {
    Finding fault{};
    bool verifiable = false;  ///< a matrix's audit could judge every row
    Digest digest = 0;        ///< of q, which no audit follows if it is a callable's
  };

  [[nodiscard]] Crew<B>& crew() const { return plan_ ? plan_->matrix().crew() : staged_->crew(); }

  [[nodiscard]] FaultLog& log() { return accord_.log(); }

  void prepare() {
    obstacle_ = diagonal_ ? diagonal_->refresh() : std::nullopt;
    if (staged_) {
      staged_->matrix().prepare(log());
      obstacle_ = staged_->preconditioner().prepare(log());
    }
    if (obstacle_ && obstacle_->plan != plan_.get())
      obstacle_ = {Outcome::breakdown, "in the preconditioner's matrix, " + obstacle_->message};
    if (spread_) share_obstacle();
  }

  /// The lowest rank's obstacle becomes everyone's.
  void share_obstacle() {
    std::string text;
    if (obstacle_) {
      text = static_cast<char>(obstacle_->outcome) + std::string{"among the rows from "} +
             std::to_string(spread_->place().first_row) + " on, " + obstacle_->message;
    }
    for (const auto& [rank, first] : accord_.gather(text, 1))
      obstacle_ = {static_cast<Outcome>(first[0]), "rank " + std::to_string(rank) + ": " + first.substr(1)};
  }

  /// The digests are this rank's, and the rest is of the whole system.
  typename PcgStart<T>::Result survey() {
    auto start = crew().run(PcgStart<T>{data_, !spread_});
    const Share all = accord_.combine(Share{.maxima = {start.largest_b, start.nonzero_x}});
    if (spread_ && all.maxima[0] == 0) return crew().run(PcgStart<T>{data_});
    return {start.b, start.x, all.maxima[0], all.maxima[1]};
  }

  /// The squares of the true residual, of its drift and of b; or a fault.
  Share measure_own_rows(const PcgState& state, bool accurate) {
    const bool zero_x = accurate && zero_guess_ && state.iteration == 0;
    const bool by_matrix = plan_ && !spread_;
    const bool multiplied = !zero_x && (settings().checking || !by_matrix);
    Measured product;
    if (multiplied) product = by_matrix ? multiply_by_matrix(state) : multiply_by_map(state, accurate);
    if (!product.fault && accurate && staged_) product.fault = staged_->confirm(data_.strikes);
    if (product.fault) return {.fault = product.fault};

    ResidualArguments<T> arguments{data_, multiplied, zero_x, accurate, !by_matrix};
    if (spread_ && accurate && multiplied) arguments.boundary = spread_->boundary_sums();
    const ResidualResult result = accurate && plan_ ? crew().run(PcgResidual<T, true>{arguments})
                                                    : crew().run(PcgResidual<T, false>{arguments});
    const ResidualNorms& norms = result.norms;
    residual_digest_ = norms.ledger.balance;
    return {.sums = {norms.residual.value, norms.drift, norms.b.value},
            .fault = settings().checking ? fault_in(result, state, product) : Finding{}};
  }

  Finding fault_in(const ResidualResult& result, const PcgState& state, const Measured& product) {
    const ResidualNorms& norms = result.norms;
    if (norms.b_digest != b_digest_) return finding_for(Evidence::right_hand_side);
    if (norms.x_digest != state.scalars.digests.x + data_.inverse.digest ||
        norms.r_digest != state.scalars.digests.r + product.digest)
      return finding_for(Evidence::vector_digest);
    if (norms.ledger.wrong != 0) return finding_for(Evidence::arithmetic);
    if (result.audit.unverifiable > 0) {
      // If the product just before could judge every row, the matrix has changed since. A rank's cannot say.
      if (product.verifiable) return finding_for(Evidence::matrix_digest);
      if (const Finding damage = spread_ ? plan_->matrix().scrub() : Finding{}) return damage;
    }
    if (!norms.residual.holds(result.chain) || !norms.b.holds(result.chain))
      return finding_for(Evidence::inner_product);
    return result.audit.finding();
  }

  Measured multiply_by_matrix(const PcgState& state) {
    const Verdict verdict = plan_->run({.a = data_.a,
                                        .x = data_.x,
                                        .y = data_.q,
                                        .max_retries = settings().max_retries,
                                        .strikes = data_.strikes});
    for (const Finding& finding : {verdict.stored, verdict.computed}) {
      if (verdict.status == Status::failed && finding.action == Action::gave_up)
        return {.fault = plan_->matrix().located(finding)};
      if (finding) log().add_repaired(plan_->matrix().located(finding), state.iteration);
    }
    if (verdict.cleared) log().add_cleared();
    return {.verifiable = verdict.status != Status::unchecked};
  }

  Measured multiply_by_map(const PcgState& state, bool decisive) {
    if (data_.strikes.count > 0) crew().enqueue(BeginStep{data_.strikes});
    const Applied q = staged_->matrix().apply(
        {data_.x, state.scalars.digests.x, data_.q, data_.strikes, &log(), state.iteration, decisive});
    return {.fault = q.fault, .digest = q.digest};
  }

  /// What a solve offers to the injector.
  [[nodiscard]] std::vector<Target> targets() const {
    std::vector<Target> all = plan_ ? product_targets(plan_->matrix()) : std::vector<Target>{};
    if (!plan_ || spread_) staged_->matrix().offer(all, 0);
    const Size n = size_;
    for (const Hook update : {Hook::residual, Hook::solution, Hook::direction}) {
      all.push_back(
          {.site = Site::compute, .hook = update, .length = n, .weight = 2 * static_cast<double>(n)});
    }
    all.push_back(
        {.site = Site::scalar, .hook = Hook::scalar, .length = static_cast<Size>(PcgScalar::count)});
    if (diagonal_) all.push_back(diagonal_->target());
    if (staged_) staged_->preconditioner().offer(all, staged_->preconditioner_stage);
    for (const auto vector : {&VectorSet<T>::x, &VectorSet<T>::r, &VectorSet<T>::p}) {
      all.push_back(memory_target(Site::vector, live().*vector, n));
      all.push_back(memory_target(Site::snapshot, snapshots_.vectors(0).*vector, n));
      all.back().twin = snapshots_.vectors(1).*vector;
      all.back().trigger = data_.r;
    }
    return all;
  }

  B context_;
  Index size_;
  std::shared_ptr<SparsePlan<B, T>> plan_;
  std::shared_ptr<SpreadMatrix<T>> spread_;
  bool scales_;
  std::shared_ptr<Diagonal<B, T>> diagonal_;        ///< of the fused kernel
  std::unique_ptr<StagedIterations<B, T>> staged_;  ///< null for the fused kernel
  Buffer<T, Space> r_;
  Buffer<T, Space> p_;
  Buffer<T, Space> q_;
  Buffer<double, Space> history_;
  Snapshots<B, T> snapshots_;
  Rehearsal<B> rehearsal_;

  // Of the solve in hand.
  PcgData<T> data_;
  std::optional<Obstacle> obstacle_;
  Digest b_digest_ = 0;
  Digest residual_digest_ = 0;
  bool zero_guess_ = false;
  Accord accord_;
};

}  // namespace checkmat::detail
