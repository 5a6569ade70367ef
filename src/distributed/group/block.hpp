#pragma once

// Parts of the caller's matrices, and the passes that move them to and from staging. A large pass is cut into
// OpenMP tasks, for whichever threads of the team are idle.

#include <cstddef>

#include "checkpoint/store/file_digest.hpp"
#include "gemm/strided.hpp"

namespace checkmat::detail::group {

/// Part of a batch of host matrices. Packed, it keeps its layout, each line is padded to a multiple of 16
/// bytes, and a matrix that the batch repeats is there once.
struct Block {
  std::byte* data = nullptr;
  Size rows = 0;
  Size cols = 0;
  Size batches = 0;
  Layout layout = Layout::column_major;
  Size leading = 0;
  Size batch_stride = 0;
  Size element_bytes = 1;

  [[nodiscard]] static Block of(const GemmOperand& x, Storage storage, Place first, Place extent);

  [[nodiscard]] bool operator==(const Block&) const = default;

  [[nodiscard]] Size line_bytes() const {
    return (layout == Layout::row_major ? cols : rows) * element_bytes;
  }
  [[nodiscard]] Size lines() const { return layout == Layout::row_major ? rows : cols; }
  [[nodiscard]] Size pitch() const { return round_up(line_bytes(), 16); }
  [[nodiscard]] Size packed_bytes() const { return pitch() * lines() * (batch_stride == 0 ? 1 : batches); }

  [[nodiscard]] ByteSpan bytes_at(const std::byte* packed) const {
    return {packed, static_cast<std::size_t>(packed_bytes())};
  }

  [[nodiscard]] GemmOperand operand_at(const std::byte* packed) const {
    const Size step = pitch() / element_bytes;
    return {packed, rows, cols, layout, step, batches, batch_stride == 0 ? 0 : step * lines()};
  }
};

/// Returns the digest that the packed block should have. It comes from a second read of the source, so it
/// shows a fault in this copy too.
[[nodiscard]] Digest pack(const Block& block, std::byte* to);

void unpack(const std::byte* from, const Block& block);

[[nodiscard]] Digest digest_in_tasks(ByteSpan bytes);
void copy_in_tasks(std::byte* to, ByteSpan from);

/// The most tasks of one pass, and the fewest bytes that repay one.
inline constexpr int most_tasks = 48;
inline constexpr Size task_bytes = Size{256} << 10;

}  // namespace checkmat::detail::group
