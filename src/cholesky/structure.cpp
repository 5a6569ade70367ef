#include "cholesky/structure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include <omp.h>

#include <checkmat/core/error.hpp>

#include "cholesky/ordering/dissection.hpp"

namespace checkmat::detail {
namespace {

void require_permutation(const std::vector<Index>& permutation, Index n) {
  if (std::ssize(permutation) != n) {
    throw InvalidArgument{"permutation", "has " + std::to_string(permutation.size()) +
                                             " elements, and the matrix " + std::to_string(n) + " rows"};
  }
  std::vector<bool> seen(permutation.size());
  for (const Index row : permutation) {
    if (row < 0 || row >= n) {
      throw InvalidArgument{"permutation", "has " + std::to_string(row) + ", which is not one of the " +
                                               std::to_string(n) + " rows, counted from 0"};
    }
    if (seen[static_cast<std::size_t>(row)])
      throw InvalidArgument{"permutation", "has row " + std::to_string(row) + " twice"};
    seen[static_cast<std::size_t>(row)] = true;
  }
}

std::vector<Index> order_of(const Pattern& pattern, const CholeskyOptions& options) {
  if (!options.permutation.empty()) return options.permutation;
  if (options.ordering == Ordering::nested_dissection)
    return nested_dissection(pattern.offsets, pattern.columns, options.threads);
  std::vector<Index> order(static_cast<std::size_t>(pattern.rows));
  std::iota(order.begin(), order.end(), 0);
  return order;
}

}  // namespace

CholeskyOptions complete(CholeskyOptions options, Index n, double default_tolerance) {
  if (options.triangle > Triangle::upper) throw InvalidArgument{"triangle", "is none of its values"};
  if (options.ordering > Ordering::natural) throw InvalidArgument{"ordering", "is none of its values"};
  if (!options.permutation.empty()) require_permutation(options.permutation, n);
  if (options.threads < 0 || options.threads > 1024)
    throw InvalidArgument{"threads", std::to_string(options.threads) + " is not in 0 to 1024"};
  const double tolerance = options.tolerance.value_or(default_tolerance);
  if (!(tolerance >= 0) || !std::isfinite(tolerance))
    throw InvalidArgument{"tolerance", "must be finite and not negative"};
  if (options.max_refinements < 0 || options.max_refinements > 1000)
    throw InvalidArgument{"max_refinements",
                          std::to_string(options.max_refinements) + " is not in 0 to 1000"};
  if (options.threads == 0) options.threads = omp_get_max_threads();
  options.tolerance = tolerance;
  return options;
}

Structure::Structure(const Pattern& pattern, const CholeskyOptions& options, const FrontPolicy& policy)
    : tree{make_tree(pattern, order_of(pattern, options), options.threads)},
      layout{lay_out(tree, policy)},
      analysis{.factor_nonzeros = tree.nonzeros,
               .stored_nonzeros = tree.stored_nonzeros,
               .flops = tree.flops,
               .supernodes = fronts(),
               .levels = stages()},
      values{static_cast<Index>(pattern.values)} {
  for (const Front& front : tree.fronts) {
    analysis.largest_front = std::max<Size>(analysis.largest_front, front.rows());
    longest_sum = std::max(longest_sum, static_cast<double>(front.rows()) + front.children);
  }
}

}  // namespace checkmat::detail
