#include "ladder.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <ranges>
#include <tuple>

#include <checkmat/power/device.hpp>

namespace checkmat::detail {
namespace {

using Hull = std::array<std::size_t, PowerDevice::max_states + 1>;

/// Finds the corners of the lower hull of offers[begin, end), in rising supply, and gives their number.
std::size_t lower_hull(std::span<const Offer> offers, std::size_t begin, std::size_t end, Hull& hull) {
  const auto before = [&](std::size_t a, std::size_t b) {
    return std::tie(offers[a].supply, offers[a].cost) < std::tie(offers[b].supply, offers[b].cost);
  };
  const std::size_t count = end - begin;
  std::size_t rising = 0;
  for (; rising < count && (rising == 0 || offers[begin + rising - 1].supply < offers[begin + rising].supply);
       ++rising)
    hull[rising] = begin + rising;
  for (std::size_t k = rising; k < count; ++k) {  // the rest by insertion, as there is seldom any
    std::size_t at = k;
    for (; at > 0 && before(begin + k, hull[at - 1]); --at) hull[at] = hull[at - 1];
    hull[at] = begin + k;
  }
  std::size_t corners = 1;
  for (std::size_t k = 1; k < count; ++k) {
    const Offer& c = offers[hull[k]];
    if (c.supply <= offers[hull[corners - 1]].supply) continue;
    for (; corners > 1; --corners) {
      const Offer& a = offers[hull[corners - 2]];
      const Offer& b = offers[hull[corners - 1]];
      if ((b.cost - a.cost) * (c.supply - b.supply) < (c.cost - b.cost) * (b.supply - a.supply)) break;
    }
    hull[corners++] = hull[k];
  }
  return corners;
}

/// Calls `bottom(choice)` for each device, and then `rung(rung, added supply)` for each of its moves.
template <std::invocable<std::size_t> Bottom, std::invocable<Rung, double> Visit>
void walk_hulls(const Choices& choices, std::span<const Offer> offers, Bottom bottom, Visit rung) {
  Hull hull{};
  for (std::size_t d = 0; d < choices.devices(); ++d) {
    const std::size_t corners = lower_hull(offers, choices.first[d], choices.first[d + 1], hull);
    bottom(hull[0]);
    for (std::size_t k = 1; k < corners; ++k) {
      const Offer& from = offers[hull[k - 1]];
      const Offer& to = offers[hull[k]];
      rung(Rung{(to.cost - from.cost) / (to.supply - from.supply), static_cast<std::uint32_t>(d),
                static_cast<std::uint32_t>(hull[k])},
           to.supply - from.supply);
    }
  }
}

/// An integer in the order of the slopes.
std::uint64_t key_of(const Rung& rung) {
  const auto bits = std::bit_cast<std::uint64_t>(rung.slope + 0.0);  // −0 becomes 0
  return bits >> 63 != 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

/// Comparisons of slopes cannot be predicted, so a long list is first dealt out by its keys' leading bits.
// NOLINTNEXTLINE(misc-no-recursion): each level takes at least 5 of the 64 bits
void sort_by_slope(std::span<Rung> rungs, std::span<Rung> spare) {
  const auto [least, most] = rungs.size() < 48 ? std::ranges::minmax_result<std::uint64_t>{}
                                               : std::ranges::minmax(rungs | std::views::transform(key_of));
  if (least == most) {
    const auto before = [](const Rung& a, const Rung& b) {
      return a.slope != b.slope ? a.slope < b.slope : a.choice < b.choice;
    };
    if (!std::ranges::is_sorted(rungs, before)) std::ranges::sort(rungs, before);
    return;
  }
  const int shift = std::max(std::countl_zero(rungs.size()) - std::countl_zero(most - least) + 1, 0);
  std::vector<std::uint32_t> next(((most - least) >> shift) + 2);
  for (const Rung& rung : rungs) ++next[((key_of(rung) - least) >> shift) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const Rung& rung : rungs) spare[next[(key_of(rung) - least) >> shift]++] = rung;
  std::ranges::copy(spare.first(rungs.size()), rungs.begin());
  for (std::uint32_t begin = 0; const std::uint32_t end : next) {
    if (end - begin > 1) sort_by_slope(rungs.subspan(begin, end - begin), spare);
    begin = end;
  }
}

}  // namespace

Ladder make_ladder(const Choices& choices, std::span<const Offer> offers) {
  Ladder ladder;
  ladder.bottom.reserve(choices.devices());
  ladder.rungs.reserve(offers.size());
  walk_hulls(
      choices, offers, [&](std::size_t choice) { ladder.bottom.push_back(choice); },
      [&](const Rung& rung, double) { ladder.rungs.push_back(rung); });
  std::vector<Rung> spare(ladder.rungs.size());
  sort_by_slope(ladder.rungs, spare);
  return ladder;
}

Tangent least_cost(const Choices& choices, std::span<const Offer> offers, double supply) {
  struct Segment {
    double slope;
    double supply;
  };
  std::vector<Segment> segments;
  segments.reserve(offers.size());
  Offer reached;
  walk_hulls(
      choices, offers,
      [&](std::size_t choice) {
        reached.supply += offers[choice].supply;
        reached.cost += offers[choice].cost;
      },
      [&](const Rung& rung, double added) { segments.push_back({rung.slope, added}); });
  if (segments.empty()) return {reached.cost, 0};

  // Finds by halving, with no need to sort, the segment in which the supply is reached.
  std::span<Segment> open = segments;
  while (open.size() > 1) {
    const std::size_t half = open.size() / 2;
    std::ranges::nth_element(open, open.begin() + static_cast<std::ptrdiff_t>(half), {}, &Segment::slope);
    Offer next = reached;
    for (const Segment& segment : open.first(half)) {
      next.supply += segment.supply;
      next.cost += segment.supply * segment.slope;
    }
    const bool enough = next.supply >= supply;
    open = enough ? open.first(half) : open.subspan(half);
    if (!enough) reached = next;
  }
  return {reached.cost - open[0].slope * reached.supply, open[0].slope};
}

}  // namespace checkmat::detail
