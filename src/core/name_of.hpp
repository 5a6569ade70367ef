#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace checkmat::detail {

/// `names` are in the order of the enumerators.
template <class Enum, std::size_t N>
  requires std::is_enum_v<Enum>
[[nodiscard]] std::string_view name_of(Enum value, const std::array<const char*, N>& names) {
  const auto index = static_cast<std::size_t>(value);
  return index < N ? names[index] : "invalid";
}

}  // namespace checkmat::detail
