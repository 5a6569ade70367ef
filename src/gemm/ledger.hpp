#pragma once

// Verdicts that reach the host while it runs on: kernels write them to host memory, where any thread can read
// them without a call to the device.

#include <cstddef>

#include "gemm/verdict.hpp"

namespace checkmat::detail {

/// What a product was, for whoever reads its verdict later.
struct ProductLabel {
  const char* routine = nullptr;  ///< lives as long as the process
  Size m = 0;
  Size n = 0;
  Size k = 0;
  Size batches = 1;
  Precision precision = Precision::f64;

  [[nodiscard]] CHECKMAT_SHARED double flops() const {
    if (m <= 0 || n <= 0 || k <= 0 || batches <= 0) return 0;
    return 2 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k) *
           static_cast<double>(batches);
  }
};

/// The verdicts of one plan. It starts as zeros, and only kernels write to it.
struct GemmLedger {
  static constexpr Size capacity = 256;

  struct Finding {
    ProductLabel product;
    GemmVerdict verdict;
  };

  Workload by_status[statuses];
  Size findings = 0;
  Finding latest[capacity];  ///< finding k is at k mod capacity, once `findings` exceeds k
};

/// Where the verdict on one product goes.
struct Receipt {
  GemmLedger* ledger = nullptr;
  ProductLabel product{};

  /// A failed product does not end, so no later work on its stream can see it, and whoever reads the ledger
  /// must end the process. If nobody has after about half a minute, the kernel ends its CUDA context.
  bool halts = false;

  /// The docket has the running totals, so that the usual case reads nothing across the bus.
  CHECKMAT_SHARED void post(const GemmVerdict& verdict, Docket& docket) const {
    const auto status = static_cast<std::size_t>(verdict.status());
    Workload& total = docket.posted[status];
    total.calls += 1;
    total.flops += product.flops();
    ledger->by_status[status] = total;
    if (!verdict.faulty()) return;

    ledger->latest[docket.posted_findings % GemmLedger::capacity] = {product, verdict};
    publish();
    ledger->findings = ++docket.posted_findings;
    publish();
#ifdef __CUDA_ARCH__
    if (!verdict.failed || !halts) return;
    CHECKMAT_NO_UNROLL
    for (int milliseconds = 0; milliseconds < 30000; ++milliseconds) __nanosleep(1000000);
    __trap();
#endif
  }

 private:
  CHECKMAT_SHARED static void publish() {
#ifdef __CUDA_ARCH__
    __threadfence_system();
#endif
  }
};

}  // namespace checkmat::detail
