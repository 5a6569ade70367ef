#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/core/view.hpp>

namespace checkmat::detail {

/// "needs 48.0 GB, but this process can have 25.2 GB of memory" if `bytes` exceed the machine's memory, the
/// control group's limit or the address-space limit; otherwise nothing. A double, so that no product of a
/// header's numbers overflows.
[[nodiscard]] std::optional<std::string> memory_shortfall(double bytes);

/// A hint for memory not yet touched. Faulting in small pages is a large share of the time to read a matrix.
void prefer_huge_pages(void* data, std::size_t bytes);

/// Reserves room in an array that is about to be filled.
template <Plain T>
void reserve_large(std::vector<T>& array, Size count) {
  array.reserve(static_cast<std::size_t>(count));
  prefer_huge_pages(array.data(), array.capacity() * sizeof(T));
}

template <Plain T>
void resize_large(std::vector<T>& array, Size count) {
  reserve_large(array, count);
  array.resize(static_cast<std::size_t>(count));
}

}  // namespace checkmat::detail
