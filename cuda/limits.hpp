#pragma once

namespace checkmat::detail {

#ifndef CHECKMAT_THREADS
#define CHECKMAT_THREADS 768
#endif

inline constexpr int warp_size = 32;

/// A grid is at most one such block on each multiprocessor, so all of it is resident and can synchronise.
inline constexpr int max_block_threads = CHECKMAT_THREADS;

}  // namespace checkmat::detail
