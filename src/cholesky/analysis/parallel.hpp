#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <exception>
#include <type_traits>
#include <vector>

#include <omp.h>

#include <checkmat/core/detail/arithmetic.hpp>

namespace checkmat::detail {

/// The threads that are worth waking for so many simple steps. `threads` may be 0, for OpenMP's default.
[[nodiscard]] inline int threads_for(Size steps, int threads) {
  constexpr Size steps_per_thread = 8192;
  const int most = threads > 0 ? threads : omp_get_max_threads();
  return static_cast<int>(std::clamp<Size>(steps / steps_per_thread, 1, most));
}

/// Calls `body(begin, end, thread)` for `blocks` ranges that make up [0, count). If some throw, this throws
/// what the first of those ranges did.
template <std::invocable<Index, Index, int> Body>
void for_blocks(Index count, int blocks, int threads, const Body& body) {
  blocks = std::min(blocks, count);
  std::exception_ptr error;
  int failed = blocks;
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (int block = 0; block < blocks; ++block) {
    try {
      body(static_cast<Index>(Size{count} * block / blocks),
           static_cast<Index>(Size{count} * (block + 1) / blocks), omp_get_thread_num());
    } catch (...) {
#pragma omp critical(checkmat_analysis_error)
      if (block < failed) {
        failed = block;
        error = std::current_exception();
      }
    }
  }
  if (error) std::rethrow_exception(error);
}

/// The same, with enough ranges to balance the load.
template <std::invocable<Index, Index, int> Body>
void for_ranges(Index count, int threads, const Body& body) {
  if (threads == 1 || count <= 1) {
    body(0, count, 0);
  } else {
    for_blocks(count, 16 * threads, threads, body);
  }
}

/// A vector of default values. Page faults are most of what a long one costs, so the threads share them.
template <std::copyable T>
  requires std::is_trivially_copyable_v<T>
[[nodiscard]] std::vector<T> long_vector(Size length, int threads) {
  constexpr Size page = 4096;
  std::vector<T> result;
  result.reserve(static_cast<std::size_t>(length));
  if (const Size pages = length * Size{sizeof(T)} / page; threads > 1 && pages >= 256) {
    auto* bytes = reinterpret_cast<volatile unsigned char*>(result.data());
#pragma omp parallel for schedule(static) num_threads(threads)
    for (Size k = 0; k < pages; ++k) bytes[k * page] = 0;
  }
  result.resize(static_cast<std::size_t>(length));
  return result;
}

}  // namespace checkmat::detail
