#pragma once

#include <cstdint>

namespace checkmat {

/// How a dense product is checked.
enum class GemmCheck : std::uint8_t {
  automatic,  ///< whichever costs less for the shape, within the limit on the workspace
  checksums,  ///< weighted sums over blocks of C, whatever workspace they take
  twice,      ///< an independent kernel computes every element again
};

struct GemmOptions {
  /// Lets tensor cores round `float` operands to TF32. Other element types ignore it.
  bool tf32 = false;

  /// Checks the FP32 result of a `Half` or `BFloat16` product before it is rounded, which finds far smaller
  /// errors and takes room for that result. Other element types ignore it.
  bool strict = false;

  GemmCheck check = GemmCheck::automatic;
};

}  // namespace checkmat
