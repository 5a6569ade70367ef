#pragma once

#include <span>
#include <string_view>

#include <checkmat/solvers/cholesky_options.hpp>

namespace checkmat::detail {

/// Throws InvalidArgument unless an Index can count so many entries. `what` follows their number.
void validate_entries(Size entries, std::string_view what);

/// Throws what make_pattern() says, and otherwise returns whether the columns of each row strictly ascend.
[[nodiscard]] bool validate_pattern(std::span<const Size> offsets, std::span<const Index> columns,
                                    Triangle triangle, int threads);

}  // namespace checkmat::detail
