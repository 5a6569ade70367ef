#pragma once

// The host's end of the verdicts that kernels post. A thread reads them as they come, so a fault is told, and
// a failed product ends the process, even while the program waits for the GPU.

#include <atomic>
#include <string>

#include "gemm/ledger.hpp"
#include "preload/fate.hpp"

namespace checkmat::detail::preload {

/// What kernels write, in host memory that is the library's own and so outlasts a reset of the device.
struct alignas(4096) Postbox {
  GemmLedger ledger;
  Workload unchecked[fate_names.size()];  ///< launches of graphs, for the calls in them that have no check
};

struct Account {
  Postbox box{};
  GemmLedger* on_device = nullptr;
  Workload* unchecked_on_device = nullptr;
  std::string device;
  bool for_graphs = false;
  std::atomic<Size> expected_calls;
  std::atomic<double> expected_flops;
  Size findings_read = 0;
  Account* next = nullptr;

  /// Notes a product that has been enqueued. How often a graph will run, nobody knows.
  void expect(double flops) {
    if (for_graphs) return;
    expected_flops += flops;
    ++expected_calls;
  }
};

/// A new one, for kernels of the current context. It is watched from now on, and counted in the summary.
[[nodiscard]] Account& open_account(const std::string& device, bool for_graphs);

/// Tells the session of all new findings.
void read_accounts();

}  // namespace checkmat::detail::preload
