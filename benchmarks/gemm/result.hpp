#pragma once

#include <string>

#include <checkmat/core/types.hpp>

namespace checkmat::bench {

/// One dense benchmark's medians, in milliseconds for a call.
struct GemmResult {
  std::string benchmark;
  std::string peer;  ///< "cublas" or, for a repair, "fault-free"
  double async_ms = 0;
  double blocking_ms = 0;
  double peer_async_ms = 0;
  double peer_blocking_ms = 0;  ///< cuBLAS has one form, so both of its times are the same
  double workspace = 0;         ///< as a share of A, B and C
  Size checksums = 0;           ///< 0 if the product was computed twice
  Size suspicions_cleared = 0;  ///< the most in one product
};

}  // namespace checkmat::bench
