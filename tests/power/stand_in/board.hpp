#pragma once

#include <array>
#include <atomic>
#include <cstddef>

namespace checkmat::test {

/// The hardware behind the stand-in NVML. It lies in shared memory, so like a real limit it outlives a
/// process. The members that end in `_code` are what those queries return.
struct Board {
  struct Gpu {
    std::atomic<int> code = 0;  ///< of every query
    std::atomic<int> energy_code = 0;
    std::atomic<int> ecc_code = 0;
    std::atomic<int> set_code = 0;
    std::atomic<unsigned> limit_mw = 700'000;
    std::atomic<unsigned> ceiling_mw = 700'000;  ///< what is enforced, whatever is asked for
    std::atomic<unsigned> demand_mw = 300'000;   ///< what it would draw without a limit
    std::atomic<bool> frozen = false;
    std::atomic<unsigned long long> corrected = 0;
    std::atomic<unsigned long long> uncorrected = 0;
    std::atomic<long long> ticks = 0;
    std::atomic<unsigned long long> energy_mj = 0;
  };

  std::atomic<int> init_code = 0;
  std::array<Gpu, 3> gpus;
  std::array<char, 512> journal{};             ///< a file to look into before each change of a limit
  std::atomic<int> sets = 0;                   ///< calls that tried to set a limit
  std::atomic<int> unjournalled_sets = 0;      ///< those for a GPU that the file did not name
  std::atomic<unsigned> highest_total_mw = 0;  ///< of all limits, after any of those calls
};

}  // namespace checkmat::test
