#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <checkmat/backend/detail/rehearsal.hpp>
#include <checkmat/ops/detail/cooperation.hpp>
#include <checkmat/ops/detail/product.hpp>
#include <checkmat/ops/detail/product_targets.hpp>
#include <checkmat/ops/detail/stored_matrix.hpp>

namespace checkmat::detail {

/// Calls body.operator()<F, Checked>() with the format and the checking that hold at run time.
template <class Body>
  requires std::is_class_v<Body>
auto dispatch(Format format, bool checked, const Body& body) {
  if (format == Format::csr) {
    return checked ? body.template operator()<Format::csr, true>()
                   : body.template operator()<Format::csr, false>();
  }
  return checked ? body.template operator()<Format::hyb, true>()
                 : body.template operator()<Format::hyb, false>();
}

/// What a SparseOperator, its pending reports and the solvers over it share: the matrix, and the host's side
/// of its products.
template <Backend B, Real T>
class SparsePlan {
 public:
  using Input = VectorView<const T, typename B::Space>;
  using Output = VectorView<T, typename B::Space>;

  SparsePlan(const B& context, CsrSource<B, T> source, const SparseOptions& options)
      : matrix_{context, std::move(source), options}, log_{allocate<VerdictLog>(context, 1)} {
    matrix_.crew().runtime().zero(log_.data(), log_.size_bytes());
    if (options.cooperation == Cooperation::always && matrix_.layout().tails.count > 0)
      cooperation_ = make_cooperation(matrix_);
    context.synchronize();
  }

  SparsePlan(const SparsePlan&) = delete;
  SparsePlan(SparsePlan&&) = delete;
  SparsePlan& operator=(const SparsePlan&) = delete;
  SparsePlan& operator=(SparsePlan&&) = delete;
  ~SparsePlan() = default;

  void update(CsrSource<B, T> source) {
    matrix_.update(std::move(source));
    if (cooperation_) cooperation_->refresh();
  }

  [[nodiscard]] bool cooperates() const { return cooperation_ != nullptr; }
  [[nodiscard]] StoredMatrix<B, T>& matrix() { return matrix_; }
  [[nodiscard]] const Settings& settings() { return matrix_.crew().settings(); }
  [[nodiscard]] std::size_t workspace_bytes() const {
    return matrix_.workspace_bytes() + old_y_.size_bytes() + log_.size_bytes() +
           (cooperation_ ? cooperation_->workspace_bytes() : 0);
  }

  /// Refuses to write where a borrowed matrix lies.
  void require_apart(const char* argument, Output output) const {
    const SparseLayout<T>& a = matrix_.layout();
    if (overlap(output, Input{a.values, a.entries}))
      throw InvalidArgument{argument, "overlaps the values of the matrix"};
  }

  Report multiply(T alpha, Input x, T beta, Output y) {
    const Verdict verdict = run(prepare(alpha, x, beta, y));
    rehearsal_.end(matrix_.context());
    Report report{.status = verdict.status, .suspicions_cleared = verdict.cleared ? 1 : 0};
    for (const Finding& finding : {verdict.stored, verdict.computed}) {
      if (!finding) continue;
      ++report.faults_detected;
      settings().announce("spmv", matrix_.located(finding));
    }
    if (report.faults_detected > 0) renew_cooperation();
    return report;
  }

  /// Returns the counts as they were last read.
  VerdictCounts enqueue(T alpha, Input x, T beta, Output y) {
    ProductArguments<T> arguments = prepare(alpha, x, beta, y);
    arguments.log = log_.data();
    dispatch(matrix_.layout().format, settings().checking,
             [&]<Format F, bool Checked> { matrix_.crew().enqueue(Product<T, F, Checked>{arguments}); });
    rehearsal_.end(matrix_.context());
    return read_;
  }

  /// Waits for the asynchronous products, announces their new faults, and returns the counts of all of them.
  VerdictCounts collect() {
    const VerdictLog log = matrix_.crew().fetch(log_.data());
    const Size announced = std::exchange(read_, log.counts).findings;
    for (Size k = greatest(announced, log.counts.findings - VerdictLog::capacity); k < log.counts.findings;
         ++k) {
      settings().announce("spmv", matrix_.located(log.latest[k % VerdictLog::capacity]));
    }
    if (log.counts.findings > announced) renew_cooperation();
    return log.counts;
  }

  /// One blocking product, for a caller that announces its findings itself.
  Verdict run(ProductArguments<T> arguments) {
    return dispatch(matrix_.layout().format, settings().checking, [&]<Format F, bool Checked> {
      return matrix_.crew().run(Product<T, F, Checked>{arguments});
    });
  }

  Report scrub() {
    Finding finding = matrix_.scrub();
    auto weights = allocate<double>(matrix_.context(), matrix_.layout().rows);
    if (matrix_.weigh(weights) != matrix_.crew().fetch(matrix_.encoded().digest)) {
      if (!finding) finding = digest_finding(matrix_.encoded());
      finding.action = Action::gave_up;
    }
    if (cooperation_ && finding.action != Action::gave_up) cooperation_->refresh();
    if (!finding) return {.status = Status::clean};
    settings().announce("scrub", finding);
    return {.status = finding.action == Action::gave_up ? Status::failed : Status::corrected,
            .faults_detected = 1};
  }

 private:
  /// After a fault, which may lie in the CPU's share. That is taken from the matrix, which must be whole.
  void renew_cooperation() {
    if (!cooperation_) return;
    const Finding damage = matrix_.scrub();
    if (damage) settings().announce("scrub", damage);
    if (damage.action != Action::gave_up) cooperation_->refresh();
  }

  ProductArguments<T> prepare(T alpha, Input x, T beta, Output y) {
    require_vector(matrix_.crew().runtime(), "x", x, matrix_.layout().cols);
    require_vector(matrix_.crew().runtime(), "y", y, matrix_.layout().rows);
    if (overlap(x, y)) throw InvalidArgument{"y", "overlaps x"};
    require_apart("y", y);
    if (beta != 0 && (settings().checking || cooperation_) && old_y_.size() != y.size())
      old_y_ = allocate<T>(matrix_.context(), y.size());
    ProductArguments<T> arguments{
        .a = matrix_.encoded(),
        .alpha = alpha,
        .x = x.data(),
        .beta = beta,
        .y = y.data(),
        .old_y = old_y_.data(),
        .max_retries = settings().max_retries,
        .strikes = rehearsal_.begin(matrix_.context(), false, [&] { return targets(); })};
    if (cooperation_ && alpha != 0) arguments.handover = cooperation_->begin(arguments);
    return arguments;
  }

  [[nodiscard]] std::vector<Target> targets() {
    std::vector<Target> all = product_targets(matrix_);
    if (cooperation_) cooperation_->offer(all);
    return all;
  }

  StoredMatrix<B, T> matrix_;
  Buffer<T, typename B::Space> old_y_;
  Buffer<VerdictLog, typename B::Space> log_;
  VerdictCounts read_;
  Rehearsal<B> rehearsal_;
  std::unique_ptr<CooperationPlan<T>> cooperation_;
};

}  // namespace checkmat::detail
