#include "solvers/amg/hierarchy.hpp"

#include <utility>

#include "solvers/amg/galerkin.hpp"
#include "solvers/amg/orientation.hpp"
#include "solvers/amg/verify.hpp"

namespace checkmat::detail {
namespace amg {
namespace {

/// What is known of a matrix that is to be coarsened.
struct LevelFacts {
  Diagonals diagonal;
  Modes modes;
};

/// On graphs of small diameter smoothing fills the coarse matrix in. Plain aggregation takes over where its
/// triangle would exceed this: 1.5 times A's, and more if nodes gain unknowns.
Size fill_limit(const Matrix& a, const Modes& modes) {
  const double widening = std::max(1.0, static_cast<double>(modes.count) * modes.nodes() / a.rows);
  return static_cast<Size>(0.75 * widening * static_cast<double>(a.offsets.back()));
}

class HierarchyBuilder {
 public:
  explicit HierarchyBuilder(const CoarseningOptions& options) : options_{options} {}

  Hierarchy build(const Matrix& given) && {
    if (!wants_more(given)) return {};
    threads_ = threads_for(given.offsets.back(), options_.threads);
    const Matrix* a = symmetric_part(given);
    std::optional<Diagonals> diagonal = a != nullptr ? usable_diagonal(*a, threads_) : std::nullopt;
    if (!diagonal) return std::move(result_);
    facts_ = {.diagonal = std::move(*diagonal),
              .modes = finest_modes(a->rows, options_.block_size, options_.near_null_space, threads_)};
    if (options_.near_null_space.empty() && options_.block_size == 1) {
      orient(*a, facts_.diagonal, facts_.modes.values, threads_);
    }
    while (wants_more(*a) && add_level(*a)) a = &result_.levels.back().coarse;
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool wants_more(const Matrix& a) const {
    return a.rows > options_.coarsest_rows && std::ssize(result_.levels) + 1 < options_.max_levels;
  }

  /// Computes a matrix until it passes. Nothing if the step declines, or the retries are spent.
  template <std::invocable Compute, std::predicate<const Matrix&> Verify>
  std::optional<Matrix> verified(const Compute& compute, const Verify& verify) {
    for (int retries = 0;; ++retries, ++result_.faults) {
      std::optional<Matrix> m = compute();
      if (m && options_.tamper) options_.tamper(m->values);
      if (!m || !options_.checking || verify(*m)) return m;
      if (retries >= options_.max_retries) break;
    }
    result_.failed = true;
    return std::nullopt;
  }

  std::optional<Matrix> verified_transpose(const Matrix& a) {
    return verified([&] { return transposed(a, threads_); },
                    [&](const Matrix& m) { return is_transpose(m, a, threads_); });
  }

  std::optional<Matrix> verified_mean(std::initializer_list<const Matrix*> terms) {
    const Index rows = (*terms.begin())->rows;
    const auto sum = [&](Index i, RowAccumulator& row) {
      for (const Matrix* term : terms) add_row(row, 1 / static_cast<double>(terms.size()), *term, i);
    };
    return verified([&] { return build_rows(rows, rows, threads_, sum); },
                    [&](const Matrix& m) { return is_mean(m, terms, threads_); });
  }

  /// (A + Aᵀ)/2 with sorted columns: `given` itself if it is that already. Null if there is none to be had.
  const Matrix* symmetric_part(const Matrix& given) {
    if (!is_bounded(given, threads_)) return nullptr;
    const Matrix* a = &given;
    if (!is_sorted_by_column(given, threads_)) {
      tidied_ = verified_mean({&given});
      if (!tidied_) return nullptr;
      a = &*tidied_;
    }
    if (is_symmetric(*a, threads_)) return a;
    const std::optional<Matrix> mirror = verified_transpose(*a);
    if (!mirror) return nullptr;
    tidied_ = verified_mean({a, &*mirror});
    return tidied_ ? &*tidied_ : nullptr;
  }

  /// `grades` gets those of the nodes' graph, which is A's own if each node is one row.
  Aggregates aggregates_of(const Matrix& a, Unfilled<Grade>& grades) const {
    const auto& [diagonal, modes] = facts_;
    const auto live = live_nodes(a, diagonal, modes.starts, threads_);
    if (modes.nodes() == a.rows) {
      const auto mode = modes.count == 1 ? modes.values : std::span<const double>{};
      grades = grade_entries(a, diagonal.scales, mode, live, options_.strength, threads_);
      return aggregate(a, grades, threads_);
    }
    const Matrix graph = condensed(a, diagonal, modes.starts, threads_);
    const std::vector<double> ones(graph.rows, 1);
    return aggregate(graph, grade_entries(graph, ones, {}, live, options_.strength, threads_), threads_);
  }

  /// No identity bounds the error of an ill-conditioned block, and T is cheap, so it is computed twice.
  std::optional<Matrix> verified_tentative(const Aggregates& aggregates, Modes& coarse_modes) {
    const auto compute = [&] {
      Tentative fit = fit_modes(aggregates, facts_.modes, threads_);
      coarse_modes = std::move(fit.coarse);
      return std::move(fit.prolongation);
    };
    return verified(compute, [&](const Matrix& m) {
      const Tentative again = fit_modes(aggregates, facts_.modes, threads_);
      return is_copy(m, again.prolongation, threads_) && coarse_modes == again.coarse;
    });
  }

  bool add_level(const Matrix& a) {
    threads_ = threads_for(a.offsets.back(), options_.threads);
    Unfilled<Grade> grades;
    const Aggregates aggregates = aggregates_of(a, grades);

    Modes coarse_modes;
    const std::optional<Matrix> t = verified_tentative(aggregates, coarse_modes);
    if (!t || t->cols == 0 || t->cols > 0.9 * a.rows) return false;

    const Diagonals nominal = nominal_diagonal(*t, aggregates, facts_.modes, facts_.diagonal, threads_);
    JacobiStep step = jacobi_step(a, facts_.diagonal, grades, facts_.modes, *t, threads_);
    if (!project(a, *t, step, nominal, fill_limit(a, facts_.modes))) {
      if (result_.failed) return false;
      std::ranges::fill(step.damping, 0);
      if (!project(a, *t, step, nominal, std::numeric_limits<Size>::max())) return false;
    }
    facts_.modes = std::move(coarse_modes);
    return true;
  }

  /// Adds the level of P = step·T, unless its triangle exceeds `limit` entries or its diagonal is of no use.
  bool project(const Matrix& a, const Matrix& t, const JacobiStep& step, const Diagonals& nominal,
               Size limit) {
    auto p = verified(
        [&] { return smoothed(step, t, threads_); },
        [&](const Matrix& m) { return is_smoothed(m, step, t, facts_.diagonal, nominal, threads_); });
    if (!p) return false;
    auto r = verified_transpose(*p);
    if (!r) return false;
    auto coarse = verified([&] { return galerkin(*r, a, *p, limit, threads_); },
                           [&](const Matrix& m) { return is_galerkin(m, *r, a, *p, nominal, threads_); });
    if (!coarse) return false;

    // Where an aggregate holds a null vector, its diagonal is rounding noise of either sign.
    constexpr double noise = 64 * unit_roundoff<double>;
    std::optional<Diagonals> diagonal = usable_diagonal(*coarse, threads_);
    const auto significant = [&](Index j) { return diagonal->values[j] > noise * nominal.values[j]; };
    if (!diagonal || !all_rows(coarse->rows, threads_, significant)) return false;
    facts_.diagonal = std::move(*diagonal);
    result_.levels.push_back({std::move(*p), std::move(*r), std::move(*coarse)});
    return true;
  }

  const CoarseningOptions& options_;
  int threads_ = 1;
  std::optional<Matrix> tidied_;
  LevelFacts facts_;  ///< of the coarsest matrix so far
  Hierarchy result_;
};

}  // namespace
}  // namespace amg

Hierarchy coarsen(const CsrMatrix<double>& a, const CoarseningOptions& options) {
  return amg::HierarchyBuilder{options}.build(a);
}

}  // namespace checkmat::detail
