#include "distributed/group/block.hpp"

#include <algorithm>
#include <array>
#include <concepts>
#include <cstring>
#include <numeric>

namespace checkmat::detail::group {
namespace {

/// Sums `work(begin, end)` over parts of a range of bytes, which begin at multiples of 64.
Digest sum_over_tasks(Size bytes, const std::invocable<Size, Size> auto& work) {
  const Size parts = std::min<Size>(bytes / task_bytes, most_tasks);
  if (parts <= 1) return bytes > 0 ? work(0, bytes) : 0;
  const Size each = round_up(divide_up(bytes, parts), 64);
  std::array<Digest, most_tasks> shares{};
#pragma omp taskloop grainsize(1) default(none) shared(shares, work) firstprivate(parts, each, bytes)
  for (Size part = 0; part < parts; ++part)
    shares[static_cast<std::size_t>(part)] = work(part * each, std::min((part + 1) * each, bytes));
  return std::accumulate(shares.begin(), shares.end(), Digest{0});
}

/// Elements that are contiguous both in the caller's matrix and in the packed block.
struct Stretch {
  std::byte* host;
  std::size_t offset;  ///< in the packed block
  std::size_t bytes;
  std::size_t padding;  ///< that follows there
};

Digest sum_over_stretches(const Block& block, const std::invocable<Stretch> auto& work) {
  return sum_over_tasks(block.packed_bytes(), [&](Size begin, Size end) {
    constexpr Size cached_bytes = Size{16} << 10;  // so that a second read costs little
    const Size pitch = block.pitch();
    Digest sum = 0;
    for (Size offset = begin; offset < end;) {
      const Size line = offset / pitch;
      const Size along = offset - line * pitch;
      const Size padded = std::min({pitch - along, end - offset, cached_bytes});
      const Size bytes = std::min(padded, block.line_bytes() - along);
      const Size first = line / block.lines() * block.batch_stride + line % block.lines() * block.leading;
      sum += work(Stretch{block.data + first * block.element_bytes + along, static_cast<std::size_t>(offset),
                          static_cast<std::size_t>(bytes), static_cast<std::size_t>(padded - bytes)});
      offset += padded;
    }
    return sum;
  });
}

}  // namespace

Block Block::of(const GemmOperand& x, Storage storage, Place first, Place extent) {
  // Only C's blocks are written, and C came as a mutable view.
  const Strided whole{static_cast<std::byte*>(const_cast<void*>(x.data)), storage,
                      x.layout == Layout::row_major, x.leading, x.batch_stride};
  return {.data = extent.row > 0 && extent.col > 0 ? whole.from(first).data : nullptr,
          .rows = extent.row,
          .cols = extent.col,
          .batches = extent.batch,
          .layout = x.layout,
          .leading = x.leading,
          .batch_stride = x.batch_stride,
          .element_bytes = bytes_of(storage)};
}

Digest pack(const Block& block, std::byte* to) {
  return sum_over_stretches(block, [to](Stretch s) {
    std::memcpy(to + s.offset, s.host, s.bytes);
    std::memset(to + s.offset + s.bytes, 0, s.padding);
    // file_digest() pads its last word itself, which leaves at most one whole word of zeros.
    const Digest zeros = s.padding >= 8 ? word_share(0, (s.offset + s.bytes + s.padding) / 8 - 1) : 0;
    return file_digest({s.host, s.bytes}, s.offset) + zeros;
  });
}

void unpack(const std::byte* from, const Block& block) {
  sum_over_stretches(block, [from](Stretch s) {
    std::memcpy(s.host, from + s.offset, s.bytes);
    return Digest{0};
  });
}

Digest digest_in_tasks(ByteSpan bytes) {
  return sum_over_tasks(std::ssize(bytes), [bytes](Size begin, Size end) {
    return file_digest({bytes.begin() + begin, bytes.begin() + end}, static_cast<std::size_t>(begin));
  });
}

void copy_in_tasks(std::byte* to, ByteSpan from) {
  sum_over_tasks(std::ssize(from), [to, from](Size begin, Size end) {
    std::memcpy(to + begin, from.data() + begin, static_cast<std::size_t>(end - begin));
    return Digest{0};
  });
}

}  // namespace checkmat::detail::group
