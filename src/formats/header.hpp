#pragma once

#include <cstdint>
#include <limits>

#include <checkmat/core/types.hpp>

#include "io/line_reader.hpp"

namespace checkmat::detail {

inline constexpr Size max_dimension = std::numeric_limits<Index>::max();
inline constexpr Size max_entries = Size{1} << 62U;

enum class Symmetry : std::uint8_t { general, symmetric, skew };

/// What the caller wants a file to become. It decides how much memory the file needs.
enum class ReadTarget : std::uint8_t { sparse, dense, vector, as_stored };

/// What a file promises before its data.
struct Header {
  Index rows = 0;
  Index cols = 0;
  Size entries = 0;  ///< those in the file, before mirroring
  Symmetry symmetry = Symmetry::general;
  bool array = false;    ///< every value in turn, with no indices
  bool pattern = false;  ///< indices with no values; each entry is 1
};

/// Fails on the current line, before anything is allocated, if the header contradicts itself or promises
/// more than the file or memory can hold. `least_bytes` is the shortest text that could keep the promise.
void require_plausible(const Header& header, double least_bytes, ReadTarget target, const LineReader& reader);

}  // namespace checkmat::detail
