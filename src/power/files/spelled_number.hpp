#pragma once

#include <optional>
#include <string_view>

namespace checkmat::detail {

/// The finite number that `text` spells if `mark` is the decimal mark. The other of '.' and ',', a space or
/// an apostrophe may group the thousands, and a percent sign may follow.
[[nodiscard]] std::optional<double> spelled_number(std::string_view text, char mark);

}  // namespace checkmat::detail
