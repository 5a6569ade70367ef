#pragma once

#include <cstdlib>

namespace checkmat::detail {

/// By default OpenMP's threads spin after their work. They then hold up a BLAS with threads of its own, for
/// tens of milliseconds, which only long work repays.
[[nodiscard]] inline bool idle_threads_sleep() {
  static const bool sleep = [] {
    const char* policy = std::getenv("OMP_WAIT_POLICY");
    return policy != nullptr && (*policy == 'p' || *policy == 'P');
  }();
  return sleep;
}

}  // namespace checkmat::detail
