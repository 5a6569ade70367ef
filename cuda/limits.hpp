#pragma once

namespace checkmat::detail {

inline constexpr int warp_size = 32;

/// A grid is at most one such block on each multiprocessor, so all of it is resident and can synchronise.
/// 640 threads have 96 registers each, the fewest with which a checked product hardly spills.
inline constexpr int max_block_threads = 640;

/// A warp for each word of the widest tally in a PCG iteration. As many threads join a wide tail's parts.
inline constexpr int min_block_threads = 320;

}  // namespace checkmat::detail
