#pragma once

// The screen's own work on the device, as steps of for_each() in campaign/gemm/loops.hpp.

#include <atomic>
#include <cstdint>

#include <checkmat/check/detail/digest.hpp>

#include "cli/grid.hpp"

namespace checkmat::cli {

/// Fills a grid with numbers in [−1, 1) that use every bit of the significand. Unlike normal numbers they
/// take next to no FP64 arithmetic, which most cards have little of.
struct FillUniform {
  Grid out;
  std::uint64_t key = 0;

  CHECKMAT_SHARED void operator()(Size index) const {
    const std::uint64_t hash =
        detail::scramble(key + static_cast<std::uint64_t>(index) * 0x9E3779B97F4A7C15U);
    out.set(index, static_cast<double>(static_cast<std::int64_t>(hash)) * 0x1p-63);
  }
};

/// Counts the 64-bit words in which two results differ.
struct CountDifferences {
  const double* first = nullptr;
  const double* second = nullptr;
  unsigned long long* count = nullptr;

  CHECKMAT_SHARED void operator()(Size index) const {
    if (detail::to_bits(first[index]) == detail::to_bits(second[index])) return;
#ifdef __CUDA_ARCH__
    atomicAdd(count, 1ULL);
#else
    ++std::atomic_ref{*count};
#endif
  }
};

}  // namespace checkmat::cli
