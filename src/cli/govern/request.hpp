#pragma once

#include <optional>
#include <string>

#include <checkmat/power/simulation.hpp>

#include "cli/tools.hpp"

namespace checkmat::cli {

/// What `checkmat govern` was asked for, with its files read.
struct GovernRequest {
  ClusterScenario scenario;
  std::optional<PowerPolicy> policy;  ///< all of them, if unset
  std::string trace;
  std::string curve = "A100 clocks";
  std::optional<std::string> output;
  bool json = false;
};

/// Gives nothing if it printed the help instead.
[[nodiscard]] std::optional<GovernRequest> govern_request(Words words);

inline constexpr std::array all_policies{PowerPolicy::mpc, PowerPolicy::mpc_no_reliability, PowerPolicy::pi,
                                         PowerPolicy::fixed, PowerPolicy::none};

}  // namespace checkmat::cli
