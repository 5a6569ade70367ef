#pragma once

// The one way in which a set-up talks: each rank sends any others a list.

#include <cstddef>
#include <vector>

#include <checkmat/core/types.hpp>

#include "communicator.hpp"

namespace checkmat::detail {

/// Lists of words, end to end, with the length of each rank's.
struct Parcels {
  std::vector<Size> words;
  std::vector<int> counts;
};

/// Collective. Gives what the others have for this rank. All throw InvalidArgument if a rank would send or
/// get more than 2³¹ − 1 words, and DeviceError if the words do not arrive as they left.
[[nodiscard]] Parcels deliver(MPI_Comm communicator, const Parcels& outgoing);

/// Refuses a count that MPI cannot take.
[[nodiscard]] int as_count(std::size_t count);

}  // namespace checkmat::detail
