#pragma once

// Checks of plain arguments. Each refusal names the argument as the C header does.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>

#include "codes.hpp"
#include "guard.hpp"

namespace checkmat::c_api {

template <class Pointer>
  requires std::is_pointer_v<Pointer>
Pointer required(const char* argument, Pointer pointer) {
  if (pointer == nullptr) throw InvalidArgument{argument, "is a null pointer"};
  return pointer;
}

inline Size within(const char* argument, Size value, Size low,
                   Size high = std::numeric_limits<Index>::max()) {
  if (value >= low && value <= high) return value;
  throw InvalidArgument{
      argument, std::to_string(value) + " is not in " + std::to_string(low) + " to " + std::to_string(high)};
}

/// A count of elements, far enough from the limit for their bytes to be counted too.
inline Size counted(const char* argument, Size value) { return within(argument, value, 0, Size{1} << 58); }

template <class T>
  requires std::is_arithmetic_v<T>
[[nodiscard]] std::optional<T> unless_default(T value) {
  return value == T{CHECKMAT_DEFAULT} ? std::nullopt : std::optional{value};
}

template <Real T>
[[nodiscard]] T scalar(const char* argument, double value) {
  if (std::isfinite(value) && std::abs(value) > std::numeric_limits<T>::max())
    throw InvalidArgument{argument, "overflows a float"};
  return static_cast<T>(value);
}

[[nodiscard]] inline bool is_on_host(const char* argument, checkmat_memory memory) {
  require_code(argument, memory, {"memory", CHECKMAT_MEMORY_CONTEXT, CHECKMAT_MEMORY_HOST});
  return memory == CHECKMAT_MEMORY_HOST;
}

}  // namespace checkmat::c_api
