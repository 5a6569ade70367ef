#pragma once

#include <concepts>
#include <csignal>
#include <initializer_list>
#include <thread>
#include <utility>

#include "preload/blocked_signals.hpp"

namespace checkmat::detail::preload {

/// A thread that takes no signals but those that it causes itself. Blocked, one of these would end the
/// process without running the program's handler, which may be what pages an operand in.
template <std::invocable Body>
[[nodiscard]] std::thread quiet_thread(Body body) {
  sigset_t signals{};
  sigfillset(&signals);
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) sigdelset(&signals, own);
  const BlockedSignals inherited{signals};
  return std::thread{std::move(body)};
}

}  // namespace checkmat::detail::preload
