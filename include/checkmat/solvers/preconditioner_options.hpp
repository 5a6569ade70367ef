#pragma once

#include <optional>
#include <vector>

#include <checkmat/core/types.hpp>

namespace checkmat {

struct BlockJacobiOptions {
  int block_size = 4;  ///< 1 to 32 consecutive rows; the last block may be smaller
};

struct ChebyshevOptions {
  int degree = 4;  ///< 1 to 100. An application takes one product fewer.

  /// The polynomial damps the eigenvalues from a bound on the largest down to that bound over this: more than
  /// 1, and at most 1e4. It is 2.5·degree², up to that limit, if unset.
  std::optional<double> eigenvalue_ratio{};
};

struct AmgOptions {
  int block_size = 1;  ///< 1 to 32: the consecutive unknowns of a node, which are aggregated together

  /// Up to 32 vectors that the matrix nearly annihilates, such as rigid-body modes, one after another. If
  /// empty, one constant for each unknown of a node.
  std::vector<double> near_null_space{};

  std::optional<double> strength{};  ///< the threshold of a strong connection, 0 to 1; 0.2 if unset
  Index coarsest_rows = 1000;        ///< a level of at most so many rows is factored
  int max_levels = 20;               ///< 1 to 64, the finest included
  int smoother_degree = 2;           ///< 1 to 16
  int threads = 0;  ///< for the set-up, whose result they do not change; 0 is OpenMP's default

  /// After update_values() only the finest level's smoother is made again, which is far quicker. That suits
  /// values that change little.
  bool keep_coarse_levels = false;
};

struct CustomOperatorOptions {
  /// The share of their size by which two results for one x may differ: more than 0, and less than 1. It is
  /// 1e-10 in FP64 and 1e-3 in FP32 if unset. Raise it for code that works in a lower precision than its
  /// vectors have.
  std::optional<double> repeatability{};
};

}  // namespace checkmat
