#pragma once

#include <concepts>
#include <cstdint>

namespace checkmat {

/// A row or column number. A sparse matrix has at most 2³¹ − 1 of each.
using Index = std::int32_t;

/// A length or a count.
using Size = std::int64_t;

/// The memory space that the CPU addresses.
struct Host {};

/// The memory space that a GPU addresses.
struct Device {};

template <class S>
concept MemorySpace = std::same_as<S, Host> || std::same_as<S, Device>;

/// The precisions of sparse matrices and solvers.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// The widths of CSR row offsets.
template <class T>
concept RowOffset = std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

}  // namespace checkmat
