#pragma once

#include <cstddef>

#include "distributed/group/member.hpp"
#include "distributed/group/queues.hpp"
#include "distributed/group/tiling.hpp"

namespace checkmat::detail::group {

/// Has a member do panels until queue `number` gives no more or the member is retired. Those that it took and
/// did not finish are back in that queue, and untouched in C.
void drive(Member& member, const Tiling& tiling, Queues& queues, std::size_t number);

}  // namespace checkmat::detail::group
