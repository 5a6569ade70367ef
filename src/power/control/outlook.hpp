#pragma once

#include <optional>
#include <span>

#include "forecast.hpp"
#include "objective.hpp"

namespace checkmat::detail {

/// Looks ahead from the backlog, which is endless if unset. `steady_hazards` has each choice's hazard at full
/// load, and `wake_s` is the devices' mean. Under a cap, it lowers the choices' reserves to what the cap
/// allows.
[[nodiscard]] Outlook make_outlook(const GovernorOptions& options, Choices& choices,
                                   std::span<const double> steady_hazards, const Forecast& forecast,
                                   std::optional<double> backlog, double wake_s);

}  // namespace checkmat::detail
