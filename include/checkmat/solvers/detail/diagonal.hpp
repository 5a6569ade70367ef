#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include <checkmat/backend/vault.hpp>
#include <checkmat/ops/detail/sparse_plan.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>

namespace checkmat::detail {

/// Inverts the diagonal of A, or a given one, and seals it. An entry that is of no use gives 1.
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

  SparseLayout<T> a;
  const T* given;
  T* inverse;
  Parity parity;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result result;
    team.for_each(a.rows, [&](Size i) {
      T entry = given == nullptr ? T{0} : given[i];
      if (given == nullptr) a.for_each_entry(i, [&](Index j, T value) { entry += j == i ? value : T{0}; });
      const bool usable = given == nullptr ? !(entry <= 0) : entry != 0 && is_finite(entry);
      inverse[i] = usable ? 1 / entry : T{1};
      result.merge({Key{i}.of(inverse[i]), usable ? no_row : i});
    });
    result = team.reduce(result);
    parity.seal(team);
    return result;
  }
};

template <Backend B, Real T>
void require_square(SparsePlan<B, T>& plan) {
  if (const SparseLayout<T>& a = plan.matrix().layout(); a.rows != a.cols) {
    throw InvalidArgument{
        "matrix", "is " + std::to_string(a.rows) + " x " + std::to_string(a.cols) + ", and must be square"};
  }
}

/// The state of a Jacobi preconditioner: an inverse diagonal under parity.
template <Backend B, Real T>
class Diagonal {
 public:
  /// `given` is a diagonal in the back end's memory, or null for that of the matrix.
  Diagonal(std::shared_ptr<SparsePlan<B, T>> plan, const T* given)
      : plan_{std::move(plan)}, follows_matrix_{given == nullptr} {
    constexpr Size parity_depth = 256;
    require_square(*plan_);
    Shelves shelves;
    shelves.add<T>(plan_->matrix().layout().rows);
    vault_ = Vault<B>{plan_->matrix().context(), shelves, parity_depth};
    invert(given);
    if (!follows_matrix_ && found_.unusable_row != no_row) {
      throw InvalidArgument{"diagonal",
                            "entry " + std::to_string(found_.unusable_row) + " is zero or not finite"};
    }
  }

  /// Catches up with update_values().
  void refresh() {
    if (follows_matrix_ && revision_ != plan_->matrix().revision()) invert(nullptr);
  }

  [[nodiscard]] InverseDiagonal<T> inverse() const { return {vault_.template at<T>(0), found_.digest}; }
  [[nodiscard]] const Parity& parity() const { return vault_.parity(); }
  [[nodiscard]] const SparsePlan<B, T>* plan() const { return plan_.get(); }
  [[nodiscard]] std::size_t workspace_bytes() const { return vault_.size_bytes(); }

  /// The first row whose diagonal proves the matrix not positive definite, or no_row.
  [[nodiscard]] Size nonpositive_row() const { return found_.unusable_row; }

 private:
  /// Runs until two results in a row agree.
  void invert(const T* given) {
    StoredMatrix<B, T>& matrix = plan_->matrix();
    if (const Finding damage = matrix.scrub()) plan_->settings().announce("scrub", damage);
    const InvertDiagonal<T> program{matrix.layout(), given, vault_.template at<T>(0), vault_.parity()};
    found_ = matrix.crew().run(program);
    for (int retry = 0; retry <= plan_->settings().max_retries; ++retry) {
      if (const auto before = std::exchange(found_, matrix.crew().run(program)); before == found_) {
        revision_ = matrix.revision();
        return;
      }
    }
    throw DeviceError{"the inverse diagonal comes out differently each time: the device is faulty"};
  }

  std::shared_ptr<SparsePlan<B, T>> plan_;
  bool follows_matrix_;
  Vault<B> vault_;
  typename InvertDiagonal<T>::Result found_;
  Size revision_ = 0;
};

}  // namespace checkmat::detail
