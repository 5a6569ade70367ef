#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <checkmat/check/injector.hpp>

namespace checkmat::detail::preload {

/// What the CHECKMAT_PRELOAD_ variables ask for. docs/preload.md describes them.
struct Options {
  double sample = 1;
  Size min_size = 0;
  std::optional<FaultOptions> inject;
  double inject_rate = 1;
  std::uint64_t seed = 1;
  bool aborts = true;  ///< on a failed product
  std::string log;     ///< an absolute path, or empty
  bool summary = true;

  /// Reads a null-terminated list of NAME=VALUE. Throws InvalidArgument, which names the variable.
  [[nodiscard]] static Options of(const char* const* environment);
};

}  // namespace checkmat::detail::preload
