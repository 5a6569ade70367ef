#pragma once

// Triangular solves that share no code with a back end's, for when those are in doubt.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "cholesky/structure.hpp"

namespace checkmat::detail {

/// Works on one thread, and holds a few megabytes of the factor, or one panel, at a time.
template <Real T>
class HostSweeps {
 public:
  HostSweeps(const Structure& structure, StoreReader<T> read)
      : structure_{&structure}, read_{std::move(read)} {}

  /// x = L⁻ᵀ·L⁻¹·x. Row i of vector c is x[i·width + c].
  void solve(std::span<T> x, int width) {
    for (Index f = 0; f < structure_->fronts(); ++f) visit(structure_->front(f), x, width, forward);
    for (Index f = structure_->fronts() - 1; f >= 0; --f) visit(structure_->front(f), x, width, backward);
  }

 private:
  static void forward(const Front& front, const T* panel, T* x) {
    for (Index j = 0; j < front.pivots; ++j) {
      const T* const column = panel + j * front.leading();
      const T solved = x[j] /= column[j];
      for (Index i = j + 1; i < front.rows(); ++i) x[i] -= column[front.stored_row(i)] * solved;
    }
  }

  static void backward(const Front& front, const T* panel, T* x) {
    for (Index j = front.pivots - 1; j >= 0; --j) {
      const T* const column = panel + j * front.leading();
      T sum = 0;
      for (Index i = j + 1; i < front.rows(); ++i) sum += column[front.stored_row(i)] * x[i];
      x[j] = (x[j] - sum) / column[j];
    }
  }

  void visit(const Front& front, std::span<T> x, int width,
             const std::invocable<Front, const T*, T*> auto& substitute) {
    const FrontTables tables = structure_->tables();
    const T* const panel = fetch(front);
    std::vector<T> part(static_cast<std::size_t>(front.rows()));
    for (int c = 0; c < width; ++c) {
      const auto at = [&](Index i) -> T& { return x[Size{tables.row(front, i)} * width + c]; };
      for (Index i = 0; i < front.rows(); ++i) part[i] = at(i);
      substitute(front, panel, part.data());
      for (Index i = 0; i < front.rows(); ++i) at(i) = part[i];
    }
  }

  const T* fetch(const Front& front) {
    constexpr Size margin = 1 << 17;  // for the neighbours' panels
    const Size end = front.panel + front.panel_size();
    if (front.panel < first_ || end > first_ + std::ssize(held_)) {
      first_ = std::max<Size>(front.panel - margin, 0);
      held_ = read_(first_, std::min(end + margin, structure_->layout.store) - first_);
    }
    return held_.data() + (front.panel - first_);
  }

  const Structure* structure_;
  StoreReader<T> read_;
  std::vector<T> held_;
  Size first_ = 0;
};

}  // namespace checkmat::detail
