#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <checkmat/solvers/cholesky_options.hpp>

#include "cholesky/tables.hpp"

namespace checkmat::detail {

/// Throws InvalidArgument for a bad option of an n × n matrix, and fills in the defaults.
[[nodiscard]] CholeskyOptions complete(CholeskyOptions options, Index n, double default_tolerance);

/// Brings so many elements of the factor's store to the host, from the first on.
template <Real T>
using StoreReader = std::function<std::vector<T>(Size first, Size count)>;

/// All that follows from a matrix's pattern, on the host.
struct Structure {
  /// Orders the matrix and finds its fronts. Nothing that it makes grows with the factor.
  Structure(const Pattern& pattern, const CholeskyOptions& options, const FrontPolicy& policy);

  [[nodiscard]] Index rows() const { return static_cast<Index>(tree.permutation.size()); }
  [[nodiscard]] Index fronts() const { return static_cast<Index>(tree.fronts.size()); }
  [[nodiscard]] Index stages() const { return static_cast<Index>(tree.stages.size()) - 1; }
  [[nodiscard]] const Front& front(Index f) const { return tree.fronts[static_cast<std::size_t>(f)]; }
  [[nodiscard]] Index stage_start(Index stage) const { return tree.stages[static_cast<std::size_t>(stage)]; }

  /// The caller's number of a column.
  [[nodiscard]] Index original(Size column) const {
    return tree.permutation[static_cast<std::size_t>(column)];
  }

  /// The host's own view of the tables.
  [[nodiscard]] PatternTables pattern() const { return image.pattern(image.data()); }
  [[nodiscard]] FrontTables tables() const { return image.fronts(image.data()); }

  Tree tree;
  StoreLayout layout;
  TableImage image;  ///< empty until the factor is known to fit
  CholeskyAnalysis analysis;
  Index values = 0;
  double longest_sum = 0;  ///< the most rows and children of a front, which rounding grows with
};

}  // namespace checkmat::detail
