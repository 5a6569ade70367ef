#include "gemm/scheme.hpp"

#include <algorithm>

#include "gemm/thresholds.hpp"
#include "gemm/tile_queue.hpp"

namespace checkmat::detail {
namespace {

constexpr double workspace_share = 0.0495;
constexpr Size bytes_for_each_tile = 16;

double real(Size n) { return static_cast<double>(n); }

double operand_bytes(const Problem& p) {
  const auto elements = [&](const Strided& x, Size rows, Size cols) {
    return real(rows) * real(cols) * real(x.batch_stride == 0 ? 1 : p.batches);
  };
  return (elements(p.a, p.m, p.k) + elements(p.b, p.k, p.n) + elements(p.result, p.m, p.n)) *
         real(bytes_of(p.a.storage));
}

/// The multiply-adds of one matrix in whole tiles. Judging an element counts as 64.
double tile_work(const Problem& p) {
  return real(round_up(p.m, tile_rows)) * real(round_up(p.n, tile_cols)) * real(p.k + 64);
}

double checksum_bytes(const Problem& p) {
  Sums sums;
  const Size scratch = place_sums(p, nullptr, nullptr, sums);
  return real(scratch + 4 * sums.levels.words_for(p.batches) + bytes_for_each_tile * TileQueue::of(p).count);
}

/// Cuts a problem into about `count` parts.
void cut(Scheme& scheme, const Problem& p, Size count) {
  const auto along = [&](Size& step, Size length, Size unit) {
    step = round_up(divide_up(length, count), unit);
    scheme.parts = divide_up(length, step);
  };
  if (p.batches > 1) {
    along(scheme.step.batch, p.batches, 1);
  } else if (const Panels panels = Panels::of(p.n); panels.count > 1) {
    along(scheme.step.col, p.n, panels.width);
  } else {
    along(scheme.step.row, p.m, tile_rows);
  }
}

/// Whether checksums pay, in the fewest parts that fit into the budget.
bool fit_checksums(Scheme& scheme, const Problem& p, double budget, const GemmCosts& costs) {
  if (p.n < costs.narrowest) return false;
  for (Size count = 1; count <= 16; ++count) {
    if (count > 1) cut(scheme, p, count);
    const Problem part = scheme.part(p, 0);
    // Only the first part's steps hide behind the product.
    if (tile_work(part) * real(part.batches) <= costs.twice_up_to * (count > 1 ? 8 : 1)) return false;
    if (checksum_bytes(part) <= budget) return true;
  }
  return false;
}

}  // namespace

Size place_sums(const Problem& problem, std::byte* scratch, std::uint32_t* levels, Sums& sums) {
  sums.panels = Panels::of(problem.n);
  sums.levels = {levels, problem.n, problem.beta != 0};
  Size bytes = 0;
  const auto shelve = [&](Storage storage, Size rows, Size cols) {
    const Size leading = round_up(rows, 16 / bytes_of(storage));
    const Strided matrix{scratch == nullptr ? nullptr : scratch + bytes, storage, false, leading,
                         leading * cols};
    bytes += round_up(leading * cols * problem.batches * bytes_of(storage), 256);
    return matrix;
  };
  const Storage input = problem.a.storage;
  const Size count = sums.panels.sums();
  sums.pieces = bytes_of(input) == 2 ? 2 : 1;
  sums.encoded = shelve(input, problem.k, sums.canary_col() + 1);
  sums.predicted = shelve(widened(input), problem.m, sums.canary_col() + 1);
  sums.found = shelve(widened(input), problem.m, count);
  sums.norms = shelve(input == Storage::f64 ? Storage::f64 : Storage::bf16, problem.m, count);
  return bytes;
}

Problem Scheme::part(const Problem& problem, Size index) const {
  const Place first{index * step.row, index * step.col, index * step.batch};
  const auto length = [](Size step, Size left) { return step == 0 ? left : std::min(step, left); };
  return problem.part(first, length(step.row, problem.m - first.row), length(step.col, problem.n - first.col),
                      length(step.batch, problem.batches - first.batch));
}

Scheme Scheme::of(const Problem& problem, GemmCheck check, const GemmCosts& costs) {
  const double budget = std::max(workspace_share * operand_bytes(problem), costs.spare_bytes);
  // Folding across the lines of memory is the faster way, so the other needs a clearly longer side.
  Scheme scheme{.checksums = true, .transposed = problem.n < 3072 && 2 * problem.m > 3 * problem.n};
  const Problem turned = scheme.transposed ? problem.transposed() : problem;
  if (check == GemmCheck::twice || problem.k == 0 || problem.bias) {
    scheme = {};
  } else if (!fit_checksums(scheme, turned, budget, costs)) {
    scheme =
        check == GemmCheck::checksums ? Scheme{.checksums = true, .transposed = scheme.transposed} : Scheme{};
  }

  const Problem p = scheme.part(scheme.transposed ? turned : problem, 0);
  const bool tiny = p.m * p.n <= 256 && p.k <= 256;
  scheme.by_element = tiny || p.k == 0 || !costs.has_tiles;
  const Size tiles = TileQueue::of(p).count;
  if (scheme.checksums || !tiny) scheme.queued_tiles = tiles;
  if (scheme.checksums) {
    Sums sums;
    scheme.scratch_bytes = place_sums(p, nullptr, nullptr, sums);
    scheme.level_words = sums.levels.words_for(p.batches);
  }
  if (!scheme.by_element && p.k > shortest_split) {
    const Size slot = least<Size>(p.m, tile_rows) * least<Size>(p.n, tile_cols) *
                      (p.a.storage == Storage::f64 ? Size{sizeof(Dot<double>)} : Size{sizeof(Dot<float>)});
    const double room = budget - real(4 * scheme.level_words + bytes_for_each_tile * tiles);
    const Size useful = std::min(costs.workers, tiles * divide_up(p.k, shortest_split));
    scheme.slots = static_cast<Size>(std::clamp(room / real(slot), 0.0, real(useful)));
    scheme.scratch_bytes = std::max(scheme.scratch_bytes, scheme.slots * slot);
  }
  return scheme;
}

}  // namespace checkmat::detail
