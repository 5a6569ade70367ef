#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <checkmat/backend/detail/vault.hpp>
#include <checkmat/ops/detail/sparse_plan.hpp>
#include <checkmat/solvers/detail/linear_map.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>

namespace checkmat::detail {

/// Inverts a diagonal, and seals it. An entry that is of no use gives 1.
template <Real T>
struct InvertDiagonal {
  struct Result {
    Digest digest = 0;
    Size unusable_row = no_row;  ///< the first that is not positive in A, or zero or not finite if given

    CHECKMAT_SHARED void merge(const Result& other) {
      digest += other.digest;
      unusable_row = least(unusable_row, other.unusable_row);
    }

    bool operator==(const Result&) const = default;
  };

  SparseLayout<T> a;  ///< only its rows count if the diagonal is given
  const T* given;
  double* roots;  ///< scratch for a bounding diagonal; null for any other
  T* inverse;
  Parity parity;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result result;
    const auto invert = [&](Size i, T entry) {
      const bool usable = given == nullptr ? !(entry <= 0) : entry != 0 && is_finite(entry);
      inverse[i] = usable ? 1 / entry : T{1};
      result.merge({Key{i}.of(inverse[i]), usable ? no_row : i});
    };
    const auto diagonal = fold_rows<Sum>(
        team, a, [](Sum& sum, Size i, Index j, T value) { sum.value += j == i ? value : T{0}; });
    team.for_each(a.rows, [&](Size i) {
      const double entry = given == nullptr ? diagonal(i).value : given[i];
      if (roots == nullptr) invert(i, static_cast<T>(entry));
      if (roots != nullptr) roots[i] = entry <= 0 ? 0 : std::sqrt(entry);
    });
    if (roots != nullptr) {
      team.sync();
      const auto sizes = fold_rows<Sum>(team, a, [&](Sum& sum, Size, Index j, T value) {
        if (roots[j] != 0) sum.value += std::fabs(static_cast<double>(value)) / roots[j];
      });
      team.for_each(a.rows, [&](Size i) { invert(i, static_cast<T>(roots[i] * sizes(i).value)); });
    }
    result = team.reduce(result);
    parity.seal(team);
    return result;
  }

 private:
  struct Sum {
    double value = 0;
    CHECKMAT_SHARED void merge(const Sum& other) { value += other.value; }
  };
};

inline void require_square(Index rows, Index cols) {
  if (rows != cols)
    throw InvalidArgument{
        "matrix", "is " + std::to_string(rows) + " x " + std::to_string(cols) + ", and must be square"};
}

/// Calls compute() until two results in a row agree.
[[nodiscard]] auto until_repeated(const Settings& settings, const char* what, std::invocable auto&& compute) {
  auto result = compute();
  for (int retry = 0; retry <= settings.max_retries; ++retry) {
    if (const auto before = std::exchange(result, compute()); before == result) return result;
  }
  throw DeviceError{std::string{what} + " comes out differently each time: the device is faulty"};
}

[[nodiscard]] inline Obstacle nonpositive_diagonal(Size row, const void* plan) {
  return {Outcome::not_positive_definite,
          "the diagonal of row " + std::to_string(row) + ", counting from 0, is not positive", plan};
}

enum class DiagonalKind : std::uint8_t {
  plain,
  bounding,  ///< dᵢ = Σ |aᵢⱼ|·√(aᵢᵢ/aⱼⱼ), so that no eigenvalue of D⁻¹A exceeds 1 (Gershgorin)
};

/// An inverse diagonal under parity: the state of a Jacobi preconditioner, or of a smoother.
template <Backend B, Real T>
class Diagonal {
 public:
  /// A matrix's, which follows its values.
  Diagonal(std::shared_ptr<SparsePlan<B, T>> plan, DiagonalKind kind)
      : Diagonal{plan->matrix().context(), plan->matrix().layout().rows} {
    require_square(rows_, plan->matrix().layout().cols);
    plan_ = std::move(plan);
    kind_ = kind;
    refresh();
  }

  /// A copy of `given`, which is in the back end's memory.
  Diagonal(const B& context, Index rows, const T* given) : Diagonal{context, rows} {
    invert({.rows = rows}, given);
    if (found_.unusable_row != no_row) {
      throw InvalidArgument{"diagonal",
                            "entry " + std::to_string(found_.unusable_row) + " is zero or not finite"};
    }
  }

  /// Catches up with update_values(). A diagonal that is not positive proves the matrix not positive
  /// definite.
  std::optional<Obstacle> refresh() {
    if (plan_ && revision_ != plan_->matrix().revision()) {
      StoredMatrix<B, T>& matrix = plan_->matrix();
      if (const Finding damage = matrix.scrub()) settings().announce("scrub", damage);
      invert(matrix.layout(), nullptr);
      revision_ = matrix.revision();
    }
    if (found_.unusable_row == no_row) return std::nullopt;
    return nonpositive_diagonal(found_.unusable_row, plan_.get());
  }

  /// Makes the next refresh() compute a matrix's diagonal again.
  void distrust() { revision_ = -1; }

  /// The finding is empty if nothing was damaged.
  Finding scrub() { return crew_.run(Scrub{vault_.parity()}).finding(Site::preconditioner); }

  [[nodiscard]] Target target() const { return memory_target(Site::preconditioner, inverse().values, rows_); }
  [[nodiscard]] InverseDiagonal<T> inverse() const { return {vault_.template at<T>(0), found_.digest}; }
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] const Settings& settings() const { return crew_.settings(); }
  [[nodiscard]] std::size_t workspace_bytes() const { return vault_.size_bytes() + crew_.workspace_bytes(); }

 private:
  Diagonal(const B& context, Index rows) : rows_{rows}, crew_{vector_crew(context, rows)} {
    constexpr Size parity_depth = 256;
    Shelves shelves;
    shelves.add<T>(rows);
    vault_ = Vault<B>{context, shelves, parity_depth};
  }

  void invert(const SparseLayout<T>& a, const T* given) {
    auto roots = allocate<double>(crew_.context(), kind_ == DiagonalKind::bounding ? rows_ : 0);
    const InvertDiagonal<T> program{a, given, roots.data(), vault_.template at<T>(0), vault_.parity()};
    Crew<B>& crew = plan_ ? plan_->matrix().crew() : crew_;
    found_ = until_repeated(settings(), "the inverse diagonal", [&] { return crew.run(program); });
  }

  Index rows_;
  Crew<B> crew_;
  std::shared_ptr<SparsePlan<B, T>> plan_;  ///< null if the diagonal was given
  DiagonalKind kind_ = DiagonalKind::plain;
  Vault<B> vault_;
  typename InvertDiagonal<T>::Result found_;
  Size revision_ = -1;
};

}  // namespace checkmat::detail
