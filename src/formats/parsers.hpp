#pragma once

#include <string_view>
#include <variant>

#include <checkmat/formats/csr.hpp>
#include <checkmat/formats/dense.hpp>

#include "header.hpp"
#include "io/line_reader.hpp"

// Each format has a test on the start of the text, and a parser for a reader that has read nothing yet.

namespace checkmat::detail {

using StoredMatrix = std::variant<CsrMatrix<double>, DenseMatrix<double>>;

[[nodiscard]] bool is_matrix_market(std::string_view start);
[[nodiscard]] StoredMatrix parse_matrix_market(LineReader& reader, ReadTarget target);

[[nodiscard]] bool is_harwell_boeing(std::string_view start);
[[nodiscard]] CsrMatrix<double> parse_harwell_boeing(LineReader& reader, ReadTarget target);

}  // namespace checkmat::detail
