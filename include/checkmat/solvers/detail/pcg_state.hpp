#pragma once

#include <checkmat/solvers/detail/convergence.hpp>
#include <checkmat/solvers/detail/pcg_data.hpp>

namespace checkmat::detail {

/// The host's part of the iteration. A copy of it goes with each snapshot.
struct PcgState {
  Size iteration = 0;
  PcgScalars scalars;
  Stop stop = Stop::limit;  ///< why the last iterations ended
  bool turn_due = false;    ///< the iteration met its goal, and stopped before it made the next direction
  Residual residual;
  Convergence convergence;
};

/// Empty for Evidence::none.
[[nodiscard]] inline Finding finding_for(Evidence evidence) {
  Site site = Site::compute;
  if (evidence == Evidence::vector_digest || evidence == Evidence::right_hand_side) site = Site::vector;
  if (evidence == Evidence::matrix_digest || evidence == Evidence::borrowed_matrix) site = Site::matrix_value;
  if (evidence == Evidence::inner_product) site = Site::scalar;
  return {.evidence = evidence, .site = site};
}

}  // namespace checkmat::detail
