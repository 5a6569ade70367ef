#pragma once

// The members of Maps.

#include <algorithm>
#include <memory>
#include <utility>

#include <checkmat/solvers/detail/maps.hpp>

#include "solvers/maps/block_jacobi_map.hpp"
#include "solvers/maps/callable_map.hpp"

namespace checkmat::detail {

template <Backend B, Real T>
[[nodiscard]] std::shared_ptr<LinearMap<T>> map_of(Recipe<B, T> recipe, const auto&... arguments)
  requires std::constructible_from<CycleMap<B, T>, decltype(arguments)...>
{
  auto map = std::make_shared<CycleMap<B, T>>(arguments...);
  map->follow(std::move(recipe));
  return map;
}

template <Backend B, Real T, Real Factor>
[[nodiscard]] std::shared_ptr<LinearMap<T>> factor_map(
    const B& context, std::shared_ptr<CholeskyPlan<Factor, typename B::Space>> plan) {
  const auto rows = static_cast<Index>(plan->permutation().size());
  Recipe<B, T> recipe;
  recipe.solve(rows, std::make_shared<FactorStep<B, T, Factor>>(context, std::move(plan)), input_vector);
  return map_of(std::move(recipe), context, rows, nullptr);
}

template <Backend B, Real T>
auto Maps<B, T>::product(const Plan& plan) -> Map {
  Recipe<B, T> recipe;
  recipe.multiply(plan, input_vector);
  return map_of(std::move(recipe), plan);
}

template <Backend B, Real T>
auto Maps<B, T>::scaling(const B& context, Index rows, const std::shared_ptr<Diagonal<B, T>>& diagonal)
    -> Map {
  Recipe<B, T> recipe;
  recipe.scale(rows, diagonal, input_vector);
  return map_of(std::move(recipe), context, rows, nullptr);
}

template <Backend B, Real T>
auto Maps<B, T>::block_jacobi(const Plan& plan, const BlockJacobiOptions& options) -> Map {
  return std::make_shared<BlockJacobiMap<B, T>>(plan, options.block_size);
}

template <Backend B, Real T>
auto Maps<B, T>::chebyshev(const Plan& plan, const ChebyshevOptions& options) -> Map {
  constexpr double widest = 1e4;
  require_within("degree", options.degree, 1, 100);
  const double ratio =
      options.eigenvalue_ratio.value_or(std::min(2.5 * options.degree * options.degree, widest));
  if (!(ratio > 1) || ratio > widest)
    throw InvalidArgument{"eigenvalue_ratio", "must be more than 1, and at most 1e4"};
  Recipe<B, T> recipe;
  recipe.smooth(plan, std::make_shared<Diagonal<B, T>>(plan, DiagonalKind::bounding), {options.degree, ratio},
                zero_vector, input_vector);
  return map_of(std::move(recipe), plan);
}

template <Backend B, Real T>
auto Maps<B, T>::factor(const B& context, std::shared_ptr<CholeskyPlan<float, typename B::Space>> plan)
    -> Map {
  return factor_map<B, T, float>(context, std::move(plan));
}

template <Backend B, Real T>
auto Maps<B, T>::factor(const B& context, std::shared_ptr<CholeskyPlan<double, typename B::Space>> plan)
    -> Map {
  return factor_map<B, T, double>(context, std::move(plan));
}

template <Backend B, Real T>
auto Maps<B, T>::callable(const B& context, Index rows, std::function<void(const T*, T*)> call,
                          const CustomOperatorOptions& options) -> Map {
  if (const double share = options.repeatability.value_or(0.5); !(share > 0) || share >= 1)
    throw InvalidArgument{"repeatability", "must be more than 0, and less than 1"};
  return std::make_shared<CallableMap<B, T>>(context, rows, std::move(call), options.repeatability);
}

}  // namespace checkmat::detail
