#pragma once

#include <optional>

#include <checkmat/formats/dense.hpp>

#include "cli/options.hpp"
#include "floor.hpp"
#include "formats/dense_families.hpp"

namespace checkmat::cli {

/// The product that a campaign strikes, C = αAB + βC, and the floor that is documented for it.
struct GemmProblem {
  Size rows = 0, cols = 0, depth = 0;
  std::optional<detail::FamilyOperands> family;
  DenseMatrix<double> a, b;  ///< without a family

  Storage storage = Storage::f64;
  Storage checked = Storage::f64;  ///< of the result as it is struck and checked
  double alpha = 1;
  double beta = 0;

  double tau = 0;
  bool block_alone = false;  ///< whether τ is a share of just the block's rms
  Slack slack;
};

/// From FAMILY:N, FAMILY:MxNxK, a model problem or a file. Bad input throws.
[[nodiscard]] GemmProblem gemm_problem(const Options& options);

}  // namespace checkmat::cli
