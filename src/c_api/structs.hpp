#pragma once

// Structs that grow. The caller's `size` says which release's struct it has. The members that it lacks take
// their defaults, and those that this release lacks must be 0. So a new member goes at the end, and its
// default must be 0.

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>

#include "arguments.hpp"

namespace checkmat::c_api {

/// The bytes that each struct had when it was first released.
template <class S>
inline constexpr std::size_t first_size = 0;
// clang-format off
template <> inline constexpr std::size_t first_size<checkmat_report> = 32;
template <> inline constexpr std::size_t first_size<checkmat_solve_report> = 120;
template <> inline constexpr std::size_t first_size<checkmat_store_options> = 48;
template <> inline constexpr std::size_t first_size<checkmat_save_report> = 48;
template <> inline constexpr std::size_t first_size<checkmat_restore_report> = 48;
template <> inline constexpr std::size_t first_size<checkmat_cholesky_options> = 40;
template <> inline constexpr std::size_t first_size<checkmat_cholesky_info> = 80;
template <> inline constexpr std::size_t first_size<checkmat_factor_report> = 56;
template <> inline constexpr std::size_t first_size<checkmat_context_options> = 48;
template <> inline constexpr std::size_t first_size<checkmat_context_info> = 40;
template <> inline constexpr std::size_t first_size<checkmat_fault_options> = 56;
template <> inline constexpr std::size_t first_size<checkmat_gemm_options> = 24;
template <> inline constexpr std::size_t first_size<checkmat_governor_options> = 176;
template <> inline constexpr std::size_t first_size<checkmat_power_device> = 96;
template <> inline constexpr std::size_t first_size<checkmat_device_observation> = 80;
template <> inline constexpr std::size_t first_size<checkmat_observations> = 48;
template <> inline constexpr std::size_t first_size<checkmat_decision> = 88;
template <> inline constexpr std::size_t first_size<checkmat_device_decision> = 64;
template <> inline constexpr std::size_t first_size<checkmat_preconditioner_options> = 72;
template <> inline constexpr std::size_t first_size<checkmat_pcg_options> = 88;
template <> inline constexpr std::size_t first_size<checkmat_csr> = 72;
template <> inline constexpr std::size_t first_size<checkmat_sparse_options> = 24;
template <> inline constexpr std::size_t first_size<checkmat_sparse_info> = 56;
// clang-format on

template <class S>
concept Growing = std::is_trivially_copyable_v<S> && first_size<S> > 0 && first_size<S> <= sizeof(S);

template <Growing S>
void require_size(const char* argument, std::size_t size) {
  constexpr std::size_t most = 4096;  // more is an uninitialised struct
  if (size >= first_size<S> && size <= most && size % 8 == 0) return;
  throw InvalidArgument{argument, "its size is " + std::to_string(size) +
                                      ", and must be the sizeof of its struct (" + std::to_string(sizeof(S)) +
                                      " in this release)"};
}

/// The caller's struct as this release knows it, or `defaults` for NULL.
template <Growing S>
[[nodiscard]] S read(const char* argument, const S* given, S defaults) {
  if (given == nullptr) return defaults;
  const std::size_t size = given->size;
  require_size<S>(argument, size);
  const std::size_t known = std::min(size, sizeof(S));
  const auto newer = std::span{reinterpret_cast<const unsigned char*>(given), size}.subspan(known);
  std::memcpy(&defaults, given, known);
  bool unknown = std::ranges::any_of(newer, [](unsigned char byte) { return byte != 0; });
  if constexpr (requires { defaults.reserved; }) unknown = unknown || defaults.reserved != 0;
  if (unknown) {
    throw InvalidArgument{argument, "sets a member that this release does not have, or was not initialised"};
  }
  return defaults;
}

/// Fills `size` bytes: as much of `value` as fits, and then zeros.
template <Growing S>
void write(S* to, std::size_t size, S value) {
  value.size = size;
  std::memset(static_cast<void*>(to), 0, size);
  std::memcpy(to, &value, std::min(size, sizeof(S)));
}

/// The body of an _init function.
template <Growing S>
[[nodiscard]] checkmat_error initialise(S* options, std::size_t size, const S& defaults,
                                        const char* argument = "options") {
  return guarded([&] {
    require_size<S>(argument, size);
    write(required(argument, options), size, defaults);
  });
}

/// The body of a function that fills a struct with `work()`. The struct is blank until then, so that an error
/// cannot leave an earlier call's verdict in it.
template <Growing S>
[[nodiscard]] checkmat_error answer(const char* argument, S* to, std::invocable auto&& work) {
  return guarded([&] {
    const std::size_t size = required(argument, to)->size;
    require_size<S>(argument, size);
    write(to, size, S{});
    write<S>(to, size, work());
  });
}

}  // namespace checkmat::c_api
