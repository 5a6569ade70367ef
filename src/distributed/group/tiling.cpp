#include "distributed/group/tiling.hpp"

#include <algorithm>
#include <string>

#include <checkmat/core/error.hpp>

#include "gemm/code.hpp"

namespace checkmat::detail::group {
namespace {

/// Larger blocks gain little, and would pin more memory and delay the first step.
constexpr Size preferred_block_bytes = Size{48} << 20;

/// Panels are made smaller so that each member gets a few, as long as a step keeps this much arithmetic.
constexpr Size panels_for_each_member = 4;
constexpr double least_multiply_adds = 0x1p24;

/// The part of a plan's workspace that does not grow with the shape: the 1 MiB that a CPU may always take, a
/// replay's block, and the injector's strikes.
constexpr Size fixed_workspace_bytes = Size{1280} << 10;

/// Unless they are forced, checksums take 5% of the operands, or at most this on a GPU without tiles.
constexpr Size most_spare_bytes = Size{32} << 20;

/// A bound on the checksums along the rows of one rows × cols matrix, with their levels and queue of tiles.
Size checksum_bound(Size rows, Size cols, Size depth) {
  return (depth + 3 * rows + 32) * divide_up(cols, Panels::widest) * (Panels::groups + 1) * 8 +
         8 * (cols + 8) + 16 * divide_up(rows, tile_rows) * divide_up(cols, tile_cols);
}

}  // namespace

Tiling::Tiling(const GemmCall& call, std::optional<Size> panel, Size members, Size max_workspace_bytes)
    : call_{call},
      k_{call.alpha == 0 ? 0 : call.a.cols},
      rows_{std::min(call.c.rows, panel.value_or(call.c.rows))},
      cols_{std::min(call.c.cols, panel.value_or(call.c.cols))},
      depth_{k_},
      batches_{call.c.batches} {
  // Between two steps C is rounded to its own type, which 16 bits cannot afford.
  const bool splits_k = bytes_of(call.storage) > 2;
  if (panel && splits_k) depth_ = std::min(k_, *panel);

  while (largest_block() > preferred_block_bytes &&
         halve(panel ? std::max<Size>(*panel, 64) : 64, splits_k)) {
  }
  const auto is_worth_halving = [&] {
    return static_cast<double>(rows_ * cols_ * batches_) * static_cast<double>(depth_) >=
           2 * least_multiply_adds;
  };
  while (panels() < panels_for_each_member * members && is_worth_halving() &&
         halve(panel.value_or(256), false)) {
  }
  while (demand().bytes() > max_workspace_bytes) {
    if (halve(1, splits_k)) continue;
    throw InvalidArgument{"max_workspace_bytes", "a member has " + std::to_string(max_workspace_bytes) +
                                                     ", and a 16-bit product with k = " + std::to_string(k_) +
                                                     " needs at least " + std::to_string(demand().bytes())};
  }
}

bool Tiling::halve(Size shortest, bool depth_too) {
  if (batches_ > 1) {
    batches_ = divide_up(batches_, 2);
    return true;
  }
  Size* side = cols_ >= rows_ ? &cols_ : &rows_;
  if (depth_too && depth_ > *side) side = &depth_;
  if (*side <= shortest) return false;
  *side = round_up(divide_up(*side, 2), *side > 512 ? 128 : *side > 64 ? 16 : 1);
  return true;
}

Size Tiling::largest_block() const {
  const Step largest = step(0, 0);
  return std::max({largest.a.packed_bytes(), largest.b.packed_bytes(), largest.c.packed_bytes()});
}

Demand Tiling::demand() const {
  const Step largest = step(0, 0);
  const Size a = round_up(largest.a.packed_bytes(), 256);
  const Size b = round_up(largest.b.packed_bytes(), 256);
  const Size c = round_up(largest.c.packed_bytes(), 256);
  const bool strict = call_.options.strict && bytes_of(call_.storage) == 2;
  Size sums = std::max(checksum_bound(rows_, cols_, depth_), checksum_bound(cols_, rows_, depth_)) * batches_;
  if (call_.options.check != GemmCheck::checksums) sums = std::min(sums, most_spare_bytes);
  const auto repeats = [&](const GemmOperand& x) { return x.batch_stride == 0 && layers() > 1; };
  return {.a = a,
          .b = b,
          .c = c,
          .sends_c = call_.beta != 0,
          .saved = !strict && (call_.beta != 0 || steps() > 1) ? c : 0,
          .wide = strict ? 2 * c : 0,
          .checks = fixed_workspace_bytes + (a + b + c) / 20 + sums,
          .reused_a = k_ > 0 && (across() > 1 || repeats(call_.a)) ? down() * steps() : 0,
          .reused_b = k_ > 0 && (down() > 1 || repeats(call_.b)) ? steps() : 0};
}

Step Tiling::step(Size panel, Size index) const {
  const GemmOperand& c = call_.c;
  const Place at{panel % down() * rows_, panel / down() % across() * cols_,
                 panel / down() / across() * batches_};
  const Size rows = std::min(rows_, c.rows - at.row);
  const Size cols = std::min(cols_, c.cols - at.col);
  const Size batches = std::min(batches_, c.batches - at.batch);
  const Size term = index * depth_;
  const Size depth = std::min(depth_, k_ - term);
  return {.panel = panel,
          .corner = at,
          .a = Block::of(call_.a, call_.storage, {at.row, term, at.batch}, {rows, depth, batches}),
          .b = Block::of(call_.b, call_.storage, {term, at.col, at.batch}, {depth, cols, batches}),
          .c = Block::of(c, call_.storage, at, {rows, cols, batches}),
          .a_order = panel % down() * steps() + index,
          .b_order = index,
          .first = index == 0,
          .last = index + 1 == steps()};
}

}  // namespace checkmat::detail::group
