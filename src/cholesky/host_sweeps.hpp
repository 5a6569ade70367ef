#pragma once

// Triangular solves that share no code with a back end's, for when those are in doubt.

#include <span>
#include <vector>

#include "cholesky/structure.hpp"

namespace checkmat::detail {

/// x = L⁻ᵀ·L⁻¹·x, on one thread. Row i of vector c is x[i·width + c].
template <Real T>
void sweep_on_host(const Structure& structure, const PanelReader<T>& read, std::span<T> x, int width) {
  const FrontTables tables = structure.tables();
  const auto each_vector = [&](Index f, auto&& substitute) {
    const Front& front = structure.front(f);
    const std::vector<T> panel = read(front);
    const auto factor = [&](Index i, Index j) {
      return panel.data()[front.stored_row(i) + j * front.leading()];
    };
    for (int c = 0; c < width; ++c)
      substitute(front, factor,
                 [&](Index i) -> T& { return x.data()[Size{tables.row(front, i)} * width + c]; });
  };

  for (Index f = 0; f < structure.fronts(); ++f) {
    each_vector(f, [](const Front& front, const auto& factor, const auto& at) {
      for (Index j = 0; j < front.pivots; ++j) {
        const T solved = at(j) /= factor(j, j);
        for (Index i = j + 1; i < front.rows(); ++i) at(i) -= factor(i, j) * solved;
      }
    });
  }
  for (Index f = structure.fronts() - 1; f >= 0; --f) {
    each_vector(f, [](const Front& front, const auto& factor, const auto& at) {
      for (Index j = front.pivots - 1; j >= 0; --j) {
        T sum = 0;
        for (Index i = j + 1; i < front.rows(); ++i) sum += factor(i, j) * at(i);
        at(j) = (at(j) - sum) / factor(j, j);
      }
    });
  }
}

}  // namespace checkmat::detail
