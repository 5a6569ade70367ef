#pragma once

#include <cstdint>
#include <string_view>

namespace checkmat {

/// How a SparseOperator stores its matrix.
enum class Format : std::uint8_t {
  automatic,  ///< the one that the plan expects to be fastest
  hyb,        ///< sliced ELL, with the tails of long rows in COO
  csr,        ///< compressed sparse rows, as given
};

[[nodiscard]] std::string_view to_string(Format format);

}  // namespace checkmat
