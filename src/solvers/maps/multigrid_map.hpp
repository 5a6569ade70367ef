#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <checkmat/core/detail/default_rounding.hpp>
#include <checkmat/solvers/detail/maps.hpp>
#include <checkmat/solvers/detail/symmetry.hpp>

#include "solvers/amg/checked_copy.hpp"
#include "solvers/amg/hierarchy.hpp"
#include "solvers/maps/cycle_map.hpp"

namespace checkmat::detail {

template <Backend B, Real T>
class MultigridMap final : public CycleMap<B, T, Multigrid<T>> {
 public:
  using Base = CycleMap<B, T, Multigrid<T>>;
  using Plan = typename Base::Plan;

  MultigridMap(const Plan& plan, AmgOptions options) : Base{plan}, options_{std::move(options)} {
    validate();
    build();
  }

  [[nodiscard]] int levels() const override { return levels_; }
  [[nodiscard]] double operator_complexity() const override { return complexity_; }

  std::optional<Obstacle> prepare(FaultLog& log) override {
    const bool stale = revision_ != this->source()->matrix().revision();
    const bool keep = options_.keep_coarse_levels && levels_ > 1 && revision_ >= 0 && !obstacle_;
    if ((stale && !keep) || this->lost_factor()) log.add_announced(build());
    return obstacle_ ? obstacle_ : Base::prepare(log);
  }

  void distrust() override { revision_ = -1; }

 private:
  /// A level's matrix, and the way to the next.
  struct Level {
    Plan a;
    std::shared_ptr<Diagonal<B, T>> diagonal;
    Plan restriction{};
    Plan prolongation{};
  };

  void validate() const {
    const Index rows = this->rows();
    require_within("block_size", options_.block_size, 1, 32);
    require_within("coarsest_rows", options_.coarsest_rows, 1, std::numeric_limits<Index>::max());
    require_within("max_levels", options_.max_levels, 1, 64);
    require_within("smoother_degree", options_.smoother_degree, 1, 16);
    require_within("threads", options_.threads, 0, 4096);
    if (rows % options_.block_size != 0)
      throw InvalidArgument{"block_size", std::to_string(options_.block_size) + " does not divide the " +
                                              std::to_string(rows) + " rows"};
    if (const double strength = options_.strength.value_or(0); !(strength >= 0) || strength > 1)
      throw InvalidArgument{"strength", "must be in 0 to 1"};
    const Size length = std::ssize(options_.near_null_space);
    if (length > Size{32} * rows || length % std::max(rows, 1) != 0) {
      throw InvalidArgument{"near_null_space", "has " + std::to_string(length) +
                                                   " elements, which is not up to 32 vectors of " +
                                                   std::to_string(rows)};
    }
    if (!std::ranges::all_of(options_.near_null_space, is_finite<double>))
      throw InvalidArgument{"near_null_space", "holds NaN or Inf"};
  }

  /// Returns the faults that it met and announced. If it throws, the next solve tries again.
  Size build() {
    const DefaultRounding rounding;
    this->forget();
    levels_ = 1;
    complexity_ = 1;
    faults_ = 0;
    revision_ = -1;
    obstacle_ = {Outcome::breakdown, "the matrix is damaged", this->source().get()};
    const std::optional<HostCopy> fine =
        checked_copy(this->source()->matrix(), options_.threads, "amg-setup",
                     [&](const char* operation, const Finding& fault) { announce(operation, fault); });
    if (!fine) return faults_;
    if (!fine->finite) {
      obstacle_->message = "the matrix holds NaN or Inf";
    } else if (fine->unusable_row != no_row) {
      obstacle_ = nonpositive_diagonal(fine->unusable_row, this->source().get());
    } else {
      static_cast<void>(require_symmetric(this->source()->matrix()));
      assemble(fine->matrix, coarsened(fine->matrix));
      obstacle_.reset();
    }
    revision_ = this->source()->matrix().revision();
    return faults_;
  }

  void announce(const char* operation, const Finding& finding) {
    ++faults_;
    this->settings().announce(operation, finding);
  }

  Hierarchy coarsened(const CsrMatrix<double>& fine) {
    CoarseningOptions options{.coarsest_rows = options_.coarsest_rows,
                              .max_levels = options_.max_levels,
                              .block_size = options_.block_size,
                              .near_null_space = options_.near_null_space,
                              .threads = options_.threads,
                              .max_retries = this->settings().max_retries,
                              .checking = this->settings().checking};
    options.strength = options_.strength.value_or(options.strength);
    Hierarchy hierarchy = coarsen(fine, options);
    for (int k = 0; k < hierarchy.faults; ++k)
      announce("amg-setup", {.evidence = Evidence::set_up, .site = Site::preconditioner});
    if (hierarchy.failed)
      throw DeviceError{"a step of multigrid's set-up keeps failing its check: the host is faulty"};
    return hierarchy;
  }

  [[nodiscard]] Plan plan_of(const CsrMatrix<double>& m) const {
    CsrView<T, Size, Host> view{m.rows, m.cols, m.offsets, m.columns, {}};
    std::vector<T> rounded;
    if constexpr (std::same_as<T, double>) {
      view.values = m.values;
    } else {
      rounded.resize(m.values.size());
      std::ranges::transform(m.values, rounded.begin(), [](double value) { return static_cast<T>(value); });
      view.values = rounded;
    }
    return std::make_shared<SparsePlan<B, T>>(this->context(), CsrSource<B, T>{this->context(), view},
                                              SparseOptions{});
  }

  /// A shift of the diagonal lets a matrix that is singular, or nearly so, be factored. Null if none does.
  std::shared_ptr<DirectStep<T>> factored(const CsrMatrix<double>& a) {
    const auto raw = []<Plain U>(const std::vector<U>& array) {
      return RawArray{array.data(), std::ssize(array)};
    };
    const CsrMatrix<double> pattern = shifted_triangle(a, 0);
    const std::shared_ptr plan = make_cholesky_plan<double>(
        this->context(), {a.rows, a.cols, raw(pattern.offsets), true, raw(pattern.columns)},
        {.triangle = Triangle::lower, .threads = options_.threads});
    for (const double growth : {1.0, 1e2, 1e4}) {
      const FactorReport report =
          plan->factor(raw(shifted_triangle(a, 64 * static_cast<double>(unit_roundoff<T>) * growth).values));
      faults_ += report.faults_detected;
      if (report.status == Status::failed)
        throw DeviceError{"multigrid's coarsest level cannot be factored: " + report.message};
      if (report.ok()) return std::make_shared<FactorStep<B, T, double>>(this->context(), plan);
    }
    return nullptr;
  }

  void assemble(const CsrMatrix<double>& fine, const Hierarchy& hierarchy) {
    const auto level_of = [](const Plan& a) {
      return Level{a, std::make_shared<Diagonal<B, T>>(a, DiagonalKind::bounding)};
    };
    std::vector<Level> levels{level_of(this->source())};
    for (const Coarsening& step : hierarchy.levels) {
      levels.back().restriction = plan_of(step.restriction);
      levels.back().prolongation = plan_of(step.prolongation);
      levels.push_back(level_of(plan_of(step.coarse)));
      complexity_ += static_cast<double>(step.coarse.values.size()) / static_cast<double>(fine.values.size());
    }
    levels_ = static_cast<int>(levels.size());

    // Coarsening stops early where no connection is strong. The smoother suffices there, and a factor may be
    // huge.
    const CsrMatrix<double>& coarsest = hierarchy.levels.empty() ? fine : hierarchy.levels.back().coarse;
    const bool stalled = coarsest.rows > options_.coarsest_rows && levels_ < options_.max_levels;
    this->follow(v_cycle(levels, stalled ? nullptr : factored(coarsest)));
  }

  /// The same polynomial before and after the coarse correction makes the cycle symmetric.
  [[nodiscard]] Recipe<B, T> v_cycle(const std::vector<Level>& levels,
                                     std::shared_ptr<DirectStep<T>> direct) const {
    const int degree = options_.smoother_degree;
    const Polynomial smoother{degree, 0.75 * (degree + 1) * (degree + 1)};
    Recipe<B, T> recipe;
    std::vector<VectorId> sides{input_vector};
    std::vector<VectorId> smoothed;
    for (std::size_t k = 0; k + 1 < levels.size(); ++k) {
      const Level& level = levels[k];
      smoothed.push_back(recipe.smooth(level.a, level.diagonal, smoother, zero_vector, sides[k]));
      sides.push_back(recipe.multiply(level.restriction, recipe.residual(level.a, smoothed[k], sides[k])));
    }
    const Level& last = levels.back();
    VectorId x = direct ? recipe.solve(last.diagonal->rows(), std::move(direct), sides.back())
                        : recipe.smooth(last.a, last.diagonal, {2 * degree, 2 * smoother.ratio}, zero_vector,
                                        sides.back());
    for (std::size_t k = smoothed.size(); k-- > 0;) {
      const Level& level = levels[k];
      x = recipe.smooth(level.a, level.diagonal, smoother,
                        recipe.multiply(level.prolongation, x, smoothed[k]), sides[k]);
    }
    return recipe;
  }

  AmgOptions options_;
  std::optional<Obstacle> obstacle_;
  Size revision_ = -1;  ///< of the matrix that the levels were made from; −1 if they are of no use
  Size faults_ = 0;     ///< of the latest set-up
  int levels_ = 1;
  double complexity_ = 1;
};

template <Backend B, Real T>
std::shared_ptr<Multigrid<T>> make_multigrid(const std::shared_ptr<SparsePlan<B, T>>& plan,
                                             const AmgOptions& options) {
  return std::make_shared<MultigridMap<B, T>>(plan, options);
}

}  // namespace checkmat::detail
