#include "cholesky/targets.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace checkmat::detail {
namespace {

double flops_of(const Front& front) {
  const double k = front.pivots;
  const double r = front.below;
  return k * (k * k / 3 + k * r + r * r) + front.rows();
}

/// An element of column j takes min(j + 1, pivots) products.
Size draw_element(const Structure& structure, double share) {
  double left = 0;
  for (const Front& front : structure.tree.fronts) left += share * flops_of(front);
  Index f = structure.fronts() - 1;
  for (; f > 0 && left >= flops_of(structure.front(f)); --f) left -= flops_of(structure.front(f));

  const Front& front = structure.front(f);
  const Size side = structure.analysis.largest_front;
  std::uint64_t state = to_bits(share);
  const auto below = [&](Index limit) {
    return static_cast<Size>(scramble(++state) % static_cast<std::uint64_t>(limit));
  };
  for (;;) {
    const Size i = below(front.rows());
    const Size j = below(front.rows());
    if (i >= j && below(front.pivots) <= j) return i + side * (j + side * (structure.fronts() - 1 - f));
  }
}

}  // namespace

std::vector<Target> front_targets(const Structure& structure) {
  const Size side = structure.analysis.largest_front;
  const auto elements = [&](Site site, Hook hook) {
    return Target{.site = site,
                  .hook = hook,
                  .length = side * side * structure.fronts(),
                  .element_at = [&structure](double share) { return draw_element(structure, share); },
                  .rows = side,
                  .cols = side};
  };
  return {elements(Site::compute, Hook::row_sum), elements(Site::output, Hook::output),
          Target{.site = Site::checksum, .hook = Hook::checksum, .length = structure.fronts()}};
}

std::vector<Target> update_targets(const Structure& structure, void* store, Size element_bytes) {
  std::vector<Target> targets;
  double total = 0;
  for (Index stage = 0; stage + 1 < structure.stages(); ++stage) {
    Size begin = structure.layout.store;
    Size end = 0;
    for (Index f = structure.stage_start(stage); f < structure.stage_start(stage + 1); ++f) {
      const Size place = structure.layout.updates[static_cast<std::size_t>(f)];
      if (structure.front(f).below == 0) continue;
      begin = std::min(begin, place);
      end = std::max(end, place + structure.front(f).update_size());
    }
    if (end <= begin) continue;
    total += static_cast<double>(end - begin);
    targets.push_back({.site = Site::factor,
                       .length = end - begin,
                       .address = static_cast<std::byte*>(store) + begin * element_bytes,
                       .element_bytes = element_bytes,
                       .step = stage});
  }
  for (Target& target : targets) target.weight = static_cast<double>(target.length) / total;
  return targets;
}

FrontStrike locate(const Structure& structure, const Strike& strike) {
  const Size side = structure.analysis.largest_front;
  if (strike.hook == Hook::checksum) return {strike, static_cast<Index>(strike.first)};
  return {strike, static_cast<Index>(structure.fronts() - 1 - strike.first / side / side),
          static_cast<Index>(strike.first % side), static_cast<Index>(strike.first / side % side)};
}

}  // namespace checkmat::detail
