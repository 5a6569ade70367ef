#pragma once

// The digest of the checkpoint format, which can never change: the sum modulo 2⁶⁴ of one share for each 8
// bytes. A share is a bijection of its word, so any change within one word shows, and any other but for a
// chance of 2⁻⁶⁴.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <checkmat/check/detail/digest.hpp>

namespace checkmat::detail {

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

using ByteSpan = std::span<const std::byte>;

/// Data moves in pieces of this size, which is a whole number of words.
inline constexpr std::size_t checkpoint_chunk_bytes = std::size_t{16} << 20;

CHECKMAT_SHARED Digest word_share(std::uint64_t word, std::uint64_t position) {
  return scramble(word + (position + 1) * 0x9E3779B97F4A7C15ULL);
}

/// The shares of bytes that begin `offset` bytes, a multiple of 8, into their data. A last part of a word is
/// padded with zeros.
[[nodiscard]] inline Digest file_digest(ByteSpan bytes, std::size_t offset = 0) {
  Digest sum = 0;
  const std::size_t words = bytes.size() / 8;
  for (std::size_t i = 0; i < words; ++i) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + 8 * i, 8);
    sum += word_share(word, offset / 8 + i);
  }
  if (bytes.size() % 8 == 0) return sum;
  std::uint64_t last = 0;
  std::memcpy(&last, bytes.data() + 8 * words, bytes.size() % 8);
  return sum + word_share(last, offset / 8 + words);
}

}  // namespace checkmat::detail
