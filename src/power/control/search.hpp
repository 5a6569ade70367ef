#pragma once

#include <optional>

#include "objective.hpp"

namespace checkmat::detail {

/// The best plan that is found within options.max_evaluations; none if no plan under the cap was.
[[nodiscard]] std::optional<Plan> optimise(const ControlProblem& problem);

/// Needs no prediction: each device takes its lowest power, and the least efficient are parked until the
/// cap holds or all are.
[[nodiscard]] Plan safe_plan(const ControlProblem& problem);

}  // namespace checkmat::detail
