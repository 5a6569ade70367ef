#pragma once

// Where the injector can strike a factorisation's fronts.

#include <vector>

#include <checkmat/check/detail/strike_draw.hpp>

#include "cholesky/front_strike.hpp"
#include "cholesky/structure.hpp"

namespace checkmat::detail {

/// The moments at which memory is struck, as a Target's step. Those from 0 on are the ends of stages.
enum CholeskyMoment : std::int8_t {
  tables_uploaded = -7,
  values_stored,
  columns_predicted,
  factor_stored,
  before_forward,
  before_backward,
  after_backward
};

/// The fronts' elements, drawn by their flops, and the fronts' gaps. To the injector the fronts are a batch
/// of matrices of the largest one's size, the last front first.
[[nodiscard]] std::vector<Target> front_targets(const Structure& structure);

/// The updates of each stage, while they wait in `store`. Their weights add up to 1.
[[nodiscard]] std::vector<Target> update_targets(const Structure& structure, void* store, Size element_bytes);

/// A strike on one of front_targets(), as kernels take it.
[[nodiscard]] FrontStrike locate(const Structure& structure, const Strike& strike);

}  // namespace checkmat::detail
