#pragma once

#include <cstdint>
#include <string_view>

namespace checkmat {

/// How a SparseOperator stores its matrix.
enum class Format : std::uint8_t {
  automatic,  ///< the plan copies the matrix into the format that it expects to be fastest
  hyb,        ///< the plan copies the matrix into sliced ELL, with the tails of long rows in COO
  csr,        ///< the plan borrows the caller's arrays, or uploads them if they are in another memory space
};

[[nodiscard]] std::string_view to_string(Format format);

}  // namespace checkmat
