#pragma once

#include <optional>
#include <string>

namespace checkmat::detail {

/// "needs 48.0 GB, but this process can have 25.2 GB of memory" if `bytes` exceed the machine's memory, the
/// control group's limit or the address-space limit; otherwise nothing. A double, so that no product of a
/// header's numbers overflows.
[[nodiscard]] std::optional<std::string> memory_shortfall(double bytes);

}  // namespace checkmat::detail
