#pragma once

// The set-up of smoothed aggregation (Vaněk, Mandel and Brezina, Computing 56, 1996), on the host.

#include <functional>
#include <span>
#include <vector>

#include <checkmat/formats/csr.hpp>

namespace checkmat::detail {

struct CoarseningOptions {
  /// A connection is strong if −aᵢⱼ/√(aᵢᵢ·aⱼⱼ), or that block's norm, is at least this share of its row's
  /// largest. From 0 to 1.
  double strength = 0.2;

  Index coarsest_rows = 1000;  ///< stop at or below this many rows
  int max_levels = 20;         ///< the finest included
  int block_size = 1;          ///< the unknowns of a node, which are aggregated together; divides the rows

  /// Column-major, rows × k, finite. Empty: one constant for each unknown of a node. If a node is one row,
  /// signs that follow the strong positive entries may take the constant's place.
  std::span<const double> near_null_space{};

  int threads = 0;      ///< 0: OpenMP's default
  int max_retries = 3;  ///< for each step
  bool checking = true;

  /// If set, is shown the values of each computed matrix before they are verified, on the calling thread.
  std::function<void(std::span<double>)> tamper{};
};

/// The step from a matrix A to the next. Columns ascend, and none is twice in a row.
struct Coarsening {
  CsrMatrix<double> prolongation;  ///< P; the rows that are left to the smoother are empty
  CsrMatrix<double> restriction;   ///< Pᵀ, exactly
  CsrMatrix<double> coarse;        ///< Pᵀ·A·P: exactly symmetric, finite, and with a positive diagonal
};

struct Hierarchy {
  std::vector<Coarsening> levels;  ///< finest first; there may be none
  int faults = 0;                  ///< steps that were done again
  bool failed = false;             ///< a step spent its retries; `levels` has those that passed before it
};

/// Coarsens the symmetric part of `a`, which is square and finite, with a positive diagonal. It stops early
/// where no connection is strong, or a matrix shows itself indefinite or singular. The options must be valid.
/// The bits depend on neither `threads` nor `checking`.
[[nodiscard]] Hierarchy coarsen(const CsrMatrix<double>& a, const CoarseningOptions& options);

}  // namespace checkmat::detail
