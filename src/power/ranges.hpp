#pragma once

#include <string>
#include <string_view>

#include <checkmat/power/device.hpp>
#include <checkmat/power/governor_options.hpp>

namespace checkmat::detail {

/// Within these, no product or quotient in the governor overflows.
inline constexpr double least_magnitude = 1e-30;
inline constexpr double most_magnitude = 1e30;
inline constexpr double most_watts = 1e12;
inline constexpr double most_seconds = 1e9;

// Each throws InvalidArgument.
void require_range(std::string_view argument, double value, double least, double most);
void require_valid(const PowerDevice& device);
void require_valid(const WearModel& wear);
void require_valid(const GovernorOptions& options);
void require_valid_cap(std::optional<double> cap_w);

}  // namespace checkmat::detail
