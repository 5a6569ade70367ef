#include "cholesky/witness.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "cholesky/scaling.hpp"

namespace checkmat::detail {
namespace {

/// x with 1 in the bad row, and with Lᵀ·x = 0 in the columns that led to it. Then xᵀ·A·x is the bad pivot.
template <Real T>
class Witness {
 public:
  Witness(const Structure& structure, const PartialFactor<T>& factor)
      : structure_{&structure},
        factor_{&factor},
        tables_{structure.tables()},
        x_(static_cast<std::size_t>(structure.rows())) {}

  void build(Index top, Index row) {
    const Front& root = structure_->front(top);
    const std::vector<T> panel = factor_->panel(root);
    // Once a row's squares outweigh any diagonal the case is made, and later columns may have overflowed.
    Index columns = 0;
    for (double squares = 0; columns < std::min(row, root.pivots) && squares <= 8; ++columns) {
      const auto element = static_cast<double>(panel[root.stored_row(row) + columns * root.leading()]);
      squares += element * element;
    }
    at(root, row) = 1;
    for (Index j = columns - 1; j >= 0; --j) {
      const T* column = panel.data() + j * root.leading();
      double sum = static_cast<double>(column[root.stored_row(row)]) * at(root, row);
      for (Index i = j + 1; i < columns; ++i) sum += static_cast<double>(column[i]) * at(root, i);
      set(root, j, -sum / static_cast<double>(column[j]));
    }

    std::vector<Index> waiting{top};
    while (!waiting.empty()) {
      const Front& parent = structure_->front(waiting.back());
      waiting.pop_back();
      for (Index f = parent.first_child; f < parent.first_child + parent.children; ++f) {
        if (substitute(structure_->front(f))) waiting.push_back(f);
      }
    }
  }

  /// xᵀ·A·x / xᵀ·x, for the scaled matrix.
  [[nodiscard]] double rayleigh_quotient() const {
    const PatternTables pattern = structure_->pattern();
    const MatrixValues<T> values{factor_->values.data(), pattern.next};
    const auto scale = [&](Index p) { return power_of_two(factor_->exponents[static_cast<std::size_t>(p)]); };
    CompensatedSum energy;
    double squares = 0;
    for (Index i = 0; i < pattern.rows; ++i) {
      const Index p = pattern.position[i];
      const double left = x_[p];
      if (left == 0) continue;
      squares += left * left;
      for (Index e = pattern.offsets[i]; e < pattern.offsets[i + 1]; ++e) {
        // The entry that the fronts took: the one in the earlier row.
        const Index q = pattern.position[pattern.columns[e]];
        if (q >= p)
          energy.add(values.at(pattern.source(e)) * scale(p) * scale(q) * left, (q == p ? 1 : 2) * x_[q]);
      }
    }
    return energy.value() / squares;
  }

 private:
  double& at(const Front& front, Index i) { return x_[tables_.row(front, i)]; }

  /// Only x's direction matters, so it shrinks before it can overflow.
  void set(const Front& front, Index j, double value) {
    at(front, j) = value;
    if (std::fabs(value) < 0x1p300 || !is_finite(value)) return;
    for (double& element : x_) element /= std::fabs(value);
  }

  /// Returns whether x is other than zero in this front, as it must be to matter in its subtree.
  bool substitute(const Front& front) {
    std::vector<Index> reached;
    for (Index i = front.pivots; i < front.rows(); ++i) {
      if (at(front, i) != 0) reached.push_back(i);
    }
    if (reached.empty()) return false;
    const std::vector<T> panel = factor_->panel(front);
    for (Index j = front.pivots - 1; j >= 0; --j) {
      const T* column = panel.data() + j * front.leading();
      double sum = 0;
      for (const Index i : reached) sum += static_cast<double>(column[front.stored_row(i)]) * at(front, i);
      for (Index i = j + 1; i < front.pivots; ++i) sum += static_cast<double>(column[i]) * at(front, i);
      set(front, j, -sum / static_cast<double>(column[j]));
    }
    return true;
  }

  const Structure* structure_;
  const PartialFactor<T>* factor_;
  FrontTables tables_;
  std::vector<double> x_;
};

}  // namespace

template <Real T>
bool proves_indefinite(const Structure& structure, const PartialFactor<T>& factor, Index front, Index row) {
  if (row < 0 || row >= structure.front(front).rows()) return false;
  Witness<T> witness{structure, factor};
  witness.build(front, row);
  const double rounding = 64 * static_cast<double>(unit_roundoff<T>) * std::sqrt(16 + structure.longest_sum);
  return witness.rayleigh_quotient() <= rounding;
}

template bool proves_indefinite(const Structure&, const PartialFactor<float>&, Index, Index);
template bool proves_indefinite(const Structure&, const PartialFactor<double>&, Index, Index);

}  // namespace checkmat::detail
