#include "gemm/scheme.hpp"

#include <algorithm>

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

/// The most matrices whose checksums fit into the budget together, in equal parts of the batch; 0 if none does.
Size fitting_part(const Problem& p, double budget) {
  const Problem one = p.part({}, p.m, p.n, 1);
  Sums sums;
  const Size scratch = place_sums(one, nullptr, nullptr, sums);
  const Size each = scratch + 4 * sums.levels.words_for(1) + bytes_for_each_tile * TileQueue::of(one).count;
  const auto most = static_cast<Size>(std::min(budget / real(each), real(p.batches)));
  return most == 0 ? 0 : divide_up(p.batches, divide_up(p.batches, most));
}

}  // namespace

Size place_sums(const Problem& problem, std::byte* scratch, std::uint32_t* levels, Sums& sums) {
  sums.panels = Panels::of(problem.n);
  sums.levels = {levels, problem.n, problem.beta != 0};
  Size bytes = 0;
  const auto shelve = [&](Storage storage, Size rows, Size cols) {
    const Size leading = round_up(rows, 16 / bytes_of(storage));
    const Strided matrix{scratch == nullptr ? nullptr : scratch + bytes, storage, false, leading, leading * cols};
    bytes += round_up(leading * cols * problem.batches * bytes_of(storage), 256);
    return matrix;
  };
  const Storage input = problem.a.storage;
  const Size count = sums.panels.sums();
  const Size pieces = bytes_of(input) == 2 ? 2 : 1;
  sums.encoded = shelve(input, problem.k, pieces * count);
  sums.predicted = shelve(widened(input), problem.m, pieces * count);
  sums.found = shelve(widened(input), problem.m, count);
  sums.norms = shelve(input == Storage::f64 ? Storage::f64 : Storage::bf16, problem.m, count);
  return bytes;
}

Scheme Scheme::of(const Problem& problem, GemmCheck check, const GemmCosts& costs) {
  const double budget = std::max(workspace_share * operand_bytes(problem), costs.spare_bytes);
  Scheme scheme{.part = problem.batches};

  // Folding across the lines of memory is the faster way, so the other needs a clearly longer side.
  const bool transposed = problem.n < 3072 && 2 * problem.m > 3 * problem.n;
  if (check != GemmCheck::twice && problem.k > 0) {
    const Problem turned = transposed ? problem.transposed() : problem;
    const Size part = fitting_part(turned, budget);
    const bool pays = turned.n >= costs.narrowest && tile_work(problem) * real(part) > costs.twice_up_to;
    if (pays || check == GemmCheck::checksums)
      scheme = {.checksums = true, .transposed = transposed, .part = pays ? part : problem.batches};
  }

  const Problem whole = scheme.transposed ? problem.transposed() : problem;
  const Problem p = whole.part({}, whole.m, whole.n, scheme.part);
  const bool tiny = p.m * p.n <= 256 && p.k <= 256;
  scheme.by_element = tiny || p.k == 0 || !costs.has_tiles;
  const Size tiles = TileQueue::of(p).count;
  if (scheme.checksums || !tiny) scheme.queued_tiles = tiles;
  if (scheme.checksums) {
    Sums sums;
    scheme.scratch_bytes = place_sums(p, nullptr, nullptr, sums);
    scheme.level_words = sums.levels.words_for(p.batches);
  }
  if (!scheme.by_element && p.k > 256) {
    const Size slot = least<Size>(p.m, tile_rows) * least<Size>(p.n, tile_cols) *
                      (p.a.storage == Storage::f64 ? Size{sizeof(Dot<double>)} : Size{sizeof(Dot<float>)});
    const double room = budget - real(4 * scheme.level_words + bytes_for_each_tile * tiles);
    const Size useful = std::min(costs.workers, tiles * divide_up(p.k, 256));
    scheme.slots = static_cast<Size>(std::clamp(room / real(slot), 0.0, real(useful)));
    scheme.scratch_bytes = std::max(scheme.scratch_bytes, scheme.slots * slot);
  }
  return scheme;
}

}  // namespace checkmat::detail
