#pragma once

// A linear map, written down as steps that each make one new vector from earlier ones.

#include <memory>
#include <utility>
#include <vector>

#include <checkmat/solvers/detail/diagonal.hpp>

#include "solvers/maps/direct_step.hpp"

namespace checkmat::detail {

/// The number of the step that made a vector, or one of the two constants.
using VectorId = int;
inline constexpr VectorId input_vector = -1;
inline constexpr VectorId zero_vector = -2;

/// With a matrix, the formula of CycleStage; with `direct`, its solve for r; with neither, factor·d∘r.
template <Backend B, Real T>
struct RecipeStep {
  Index rows = 0;
  std::shared_ptr<SparsePlan<B, T>> matrix{};
  std::shared_ptr<Diagonal<B, T>> diagonal{};
  std::shared_ptr<DirectStep<T>> direct{};
  VectorId x = zero_vector;
  VectorId w = zero_vector;
  VectorId r = zero_vector;
  double x_factor = 0;
  double w_factor = 0;
  double factor = 1;
};

/// Chebyshev's iteration, which damps the eigenvalues of D⁻¹A from 1 / `ratio` to 1.
struct Polynomial {
  int degree = 1;
  double ratio = 1;
};

/// The last vector is the result.
template <Backend B, Real T>
class Recipe {
 public:
  using Step = RecipeStep<B, T>;
  using Plan = std::shared_ptr<SparsePlan<B, T>>;
  using Scaling = std::shared_ptr<Diagonal<B, T>>;

  [[nodiscard]] std::vector<Step> steps() && { return std::move(steps_); }

  VectorId scale(Index rows, const Scaling& d, VectorId r, double factor = 1) {
    return add({.rows = rows, .diagonal = d, .r = r, .factor = factor});
  }

  /// A·x + w
  VectorId multiply(const Plan& a, VectorId x, VectorId w = zero_vector) {
    return add({.rows = rows_of(a), .matrix = a, .x = x, .w = w, .w_factor = 1, .factor = -1});
  }

  /// r − A·x
  VectorId residual(const Plan& a, VectorId x, VectorId r) {
    return add({.rows = rows_of(a), .matrix = a, .x = x, .r = r});
  }

  VectorId solve(Index rows, std::shared_ptr<DirectStep<T>> direct, VectorId r) {
    return add({.rows = rows, .direct = std::move(direct), .r = r});
  }

  /// Improves x as a solution of A·x = r, by the three-term recurrence.
  VectorId smooth(const Plan& a, const Scaling& d, const Polynomial& polynomial, VectorId x, VectorId r) {
    const double centre = (1 + 1 / polynomial.ratio) / 2;
    const double spread = (1 - 1 / polynomial.ratio) / 2 / centre;
    VectorId before = zero_vector;
    double weight = 1;
    for (int k = 0; k < polynomial.degree; ++k) {
      if (k > 0) weight = 1 / (1 - spread * spread * weight / (k == 1 ? 2 : 4));
      const Step step{.rows = rows_of(a),
                      .matrix = a,
                      .diagonal = d,
                      .x = x,
                      .w = before,
                      .r = r,
                      .x_factor = weight,
                      .w_factor = 1 - weight,
                      .factor = weight / centre};
      before = std::exchange(x, x == zero_vector ? scale(step.rows, d, r, step.factor) : add(step));
    }
    return x;
  }

 private:
  [[nodiscard]] static Index rows_of(const Plan& a) { return a->matrix().layout().rows; }

  VectorId add(Step step) {
    steps_.push_back(std::move(step));
    return static_cast<VectorId>(steps_.size()) - 1;
  }

  std::vector<Step> steps_;
};

}  // namespace checkmat::detail
