#pragma once

#include <concepts>
#include <functional>

#include <mpi.h>

#include <checkmat/solvers/detail/peers.hpp>

namespace checkmat {
namespace detail {

void run_together(MPI_Comm communicator, const std::function<void()>& work);

}  // namespace detail

namespace mpi {

/// Collective. Gives `work()`, which must not communicate, unless it throws on any rank: then all throw. A
/// rank that threw gets its own exception. The others get the lowest such rank's message after "rank N: ", in
/// the same type if that is one of checkmat's, and otherwise in an Error.
template <std::invocable Work>
auto together(MPI_Comm communicator, Work&& work) {
  return detail::result_through(
      [communicator](const std::function<void()>& call) { detail::run_together(communicator, call); }, work);
}

}  // namespace mpi
}  // namespace checkmat
