#pragma once

#include <cstdint>
#include <optional>

#include <checkmat/formats/format.hpp>

namespace checkmat {

/// Whether CPU threads sum the COO part of a GPU's HYB matrix, while the GPU does the ELL part.
enum class Cooperation : std::uint8_t {
  automatic,  ///< only where that is known to be faster
  never,
  always,  ///< if there is a COO part
};

struct SparseOptions {
  Format format = Format::automatic;

  /// Works on the caller's CSR arrays, which must be in the back end's memory, instead of on a copy. They
  /// must outlive the plan and the solvers made from it. A change without update_values() makes the next
  /// product `failed`, since the plan never writes to them.
  bool borrow = false;

  /// The most entries of a row that go to ELL, 0 to 256; the rest go to COO. It implies the format hyb. If
  /// unset, each slice takes the width that costs least.
  std::optional<int> ell_width{};

  /// `always` implies the format hyb. On a Cpu context the two parts take turns. Solvers never cooperate.
  Cooperation cooperation = Cooperation::automatic;
};

}  // namespace checkmat
