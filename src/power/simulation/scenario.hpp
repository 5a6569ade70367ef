#pragma once

#include <optional>
#include <vector>

#include <checkmat/power/simulation.hpp>

namespace checkmat::detail {

/// Throws InvalidArgument.
void require_valid(const ClusterScenario& scenario);

/// A device as it really is, with throughputs as fractions of the whole cluster's.
[[nodiscard]] PowerDevice true_device(const ClusterScenario& scenario);

[[nodiscard]] std::optional<double> cap_at(const ClusterScenario& scenario, Size time_s);

/// The states on the lower convex hull of power against throughput, in rising order. Any other is beaten by a
/// mix of these. With `from_w`, the hull starts at that power and no throughput.
[[nodiscard]] std::vector<int> efficient_states(const PowerDevice& device, std::optional<double> from_w);

}  // namespace checkmat::detail
