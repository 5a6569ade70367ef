#include "search.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "ladder.hpp"

namespace checkmat::detail {
namespace {

/// Up to this many choices, every pair of moves is tried too. In a small cluster one move is a large change.
constexpr std::size_t most_choices_for_pairs = 100;
/// How many plans near a local minimum are polished, to find a better one.
constexpr std::size_t restarts = 3;
/// Beyond this many, a device tries only the move that the prices favour.
constexpr std::size_t most_choices_for_all_moves = 2000;

double bound_w(const Terms& terms) { return terms[Terms::bound_base_w] + terms[Terms::bound_busy_w]; }

double priced(const Terms& prices, const Terms& terms) {
  return std::inner_product(terms.values.begin(), terms.values.end(), prices.values.begin(), 0.0);
}

struct Candidate {
  Plan plan;
  Terms sums;
  Score score;
};

/// One climb of a ladder, so that any height is a few moves from known sums.
struct Ascent {
  std::size_t stride = 1;
  std::vector<std::pair<std::uint32_t, std::uint32_t>>
      moves{};                    ///< the choice that each rung leaves, and takes
  std::vector<Terms> landings{};  ///< the sums after every `stride` rungs
};

/// Lagrangian relaxation, and then local search. With a price on each of the Terms the devices no longer
/// depend on each other, and one Ladder holds the best plan for every price of capacity.
class PlanSearch {
 public:
  explicit PlanSearch(const ControlProblem& problem)
      : problem_{problem}, choices_{problem.choices}, left_{problem.options.max_evaluations} {
    offers_.resize(choices_.terms.size());
    for (std::size_t d = 0; d < choices_.devices(); ++d) scale_ += choices_.terms[choices_.first[d + 1] - 1];
  }

  Candidate run() {
    const bool small = choices_.terms.size() <= most_choices_for_pairs;
    Candidate best = candidate(problem_.present);
    if (small) polish(best);
    const auto consider = [&](Candidate other) {
      if (small) polish(other);
      if (!other.score.beats(best.score)) return false;
      best = std::move(other);
      return true;
    };
    // The prices at a poor plan say little, so the first ladder is that of power alone.
    Terms watts;
    watts[Terms::bound_base_w] = watts[Terms::bound_busy_w] = 1;
    consider(climb(watts));
    for (int round = 0; round < 3 && consider(climb(prices(best)));) ++round;
    if (small) {
      escape(best);
    } else {
      polish(best);
    }
    return best;
  }

 private:
  Score evaluate(const Terms& sums) {
    --left_;
    return problem_.score(sums);
  }

  Candidate candidate(Plan plan) {
    const Terms sums = choices_.sum(plan);
    return {std::move(plan), sums, evaluate(sums)};
  }

  /// The gradient of F, by central differences over a part of one device.
  Terms prices(const Candidate& at) {
    Terms gradient;
    if (left_ <= 0) return gradient;
    Terms scale = scale_;
    scale[Terms::capacity_now] = scale[Terms::capacity];
    scale[Terms::waking_loss] = scale[Terms::capacity] * problem_.options.horizon_s / 8;
    for (std::size_t k = 0; k < Terms::count; ++k) {
      const double step = std::abs(scale[k]) / (4 * static_cast<double>(choices_.devices()));
      Terms above = at.sums;
      Terms below = at.sums;
      above[k] += step;
      below[k] = std::max(below[k] - step, std::min(below[k], 0.0));
      if (above[k] > below[k])
        gradient[k] = (evaluate(above).value - evaluate(below).value) / (above[k] - below[k]);
    }
    return gradient;
  }

  /// The best plan on the ladder for these prices. A long ladder is searched coarsely first.
  Candidate climb(const Terms& prices) {
    if (left_ <= 0) return candidate(problem_.present);
    for (std::size_t c = 0; c < offers_.size(); ++c) {
      const Terms& terms = choices_.terms[c];
      offers_[c] = {terms[Terms::capacity] - terms[Terms::waking_loss] / problem_.options.horizon_s,
                    priced(prices, terms)};
    }
    Ladder ladder = make_ladder(choices_, offers_);
    const std::size_t height = ladder.rungs.size();
    const std::size_t stride = 1 + height / 128;
    const Ascent ascent = ascend(ladder, stride);
    std::size_t best = best_rung(ascent, 0, height, stride);
    if (stride > 1)
      best = best_rung(ascent, best - std::min(best, stride), std::min(best + stride, height), 1);
    for (std::size_t k = 0; k < best; ++k) ladder.bottom[ladder.rungs[k].device] = ladder.rungs[k].choice;
    return candidate(std::move(ladder.bottom));
  }

  [[nodiscard]] Ascent ascend(const Ladder& ladder, std::size_t stride) const {
    Ascent ascent{.stride = stride};
    ascent.moves.reserve(ladder.rungs.size());
    Plan plan = ladder.bottom;
    for (const Rung& rung : ladder.rungs)
      ascent.moves.emplace_back(std::exchange(plan[rung.device], rung.choice), rung.choice);
    ascent.landings.push_back(choices_.sum(ladder.bottom));
    for (std::size_t k = 0; k + stride <= ascent.moves.size(); k += stride)
      ascent.landings.push_back(after(ascent, ascent.landings.back(), k, k + stride));
    return ascent;
  }

  [[nodiscard]] Terms after(const Ascent& ascent, Terms sums, std::size_t from, std::size_t to) const {
    for (const auto& [out, in] : std::span{ascent.moves}.subspan(from, to - from))
      sums = sums.exchanged(choices_.terms[out], choices_.terms[in]);
    return sums;
  }

  /// How many rungs to climb: `low`, or that and a multiple of `step`, or `high`.
  std::size_t best_rung(const Ascent& ascent, std::size_t low, std::size_t high, std::size_t step) {
    std::optional<Score> best;
    std::size_t best_height = low;
    Terms sums = ascent.landings[0];
    for (std::size_t at = 0, k = low; left_ > 0; at = k, k = std::min(k + step, high)) {
      if (const std::size_t landing = k / ascent.stride; landing * ascent.stride > at) {
        at = landing * ascent.stride;
        sums = ascent.landings[landing];
      }
      sums = after(ascent, sums, at, k);
      const Score score = evaluate(sums);
      if (!best || score.beats(*best)) {
        best = score;
        best_height = k;
      }
      if (k == high) break;
    }
    return best_height;
  }

  /// Moves one device if that is better.
  bool try_move(Candidate& at, std::size_t device, std::size_t choice) {
    if (choice == at.plan[device] || left_ <= 0) return false;
    const Terms sums = at.sums.exchanged(choices_.terms[at.plan[device]], choices_.terms[choice]);
    const Score score = evaluate(sums);
    if (!score.beats(at.score)) return false;
    at.plan[device] = choice;
    at.sums = sums;
    at.score = score;
    return true;
  }

  bool move_each(Candidate& at, std::optional<std::size_t> held = {}) {
    bool moved = false;
    for (std::size_t d = 0; d < choices_.devices(); ++d) {
      if (d == held) continue;
      for (std::size_t c = choices_.first[d]; c < choices_.first[d + 1]; ++c) moved |= try_move(at, d, c);
    }
    return moved;
  }

  bool move_by_price(Candidate& at) {
    const Terms gradient = prices(at);
    bool moved = false;
    for (std::size_t d = 0; d < choices_.devices(); ++d) {
      std::pair cheapest{priced(gradient, choices_.terms[at.plan[d]]), at.plan[d]};
      for (std::size_t c = choices_.first[d]; c < choices_.first[d + 1]; ++c)
        cheapest = std::min(cheapest, {priced(gradient, choices_.terms[c]), c});
      moved |= try_move(at, d, cheapest.second);
      moved |= try_move(at, d, problem_.present[d]);
    }
    return moved;
  }

  /// Makes the best move of two devices at once, if any is a gain.
  bool move_pair(Candidate& at) {
    Candidate best = at;
    bool moved = false;
    for (std::size_t d = 0; d < choices_.devices(); ++d) {
      for (std::size_t c = choices_.first[d]; c < choices_.first[d + 1]; ++c) {
        if (c != at.plan[d]) moved |= move_second(at, d, c, best);
      }
    }
    at = std::move(best);
    return moved;
  }

  bool move_second(const Candidate& at, std::size_t device, std::size_t choice, Candidate& best) {
    const Terms half = at.sums.exchanged(choices_.terms[at.plan[device]], choices_.terms[choice]);
    bool moved = false;
    for (std::size_t d = device + 1; d < choices_.devices(); ++d) {
      for (std::size_t c = choices_.first[d]; c < choices_.first[d + 1] && left_ > 0; ++c) {
        if (c == at.plan[d]) continue;
        if (!evaluate(half.exchanged(choices_.terms[at.plan[d]], choices_.terms[c])).beats(best.score))
          continue;
        Plan plan = at.plan;
        plan[device] = choice;
        plan[d] = c;
        best = candidate(std::move(plan));
        moved = true;
      }
    }
    return moved;
  }

  void polish(Candidate& at) {
    const std::size_t size = choices_.terms.size();
    if (size > most_choices_for_all_moves) {
      for (int round = 0; round < 3 && move_by_price(at);) ++round;
    } else {
      for (int round = 0; round < 16 && (move_each(at) || (size <= most_choices_for_pairs && move_pair(at)));)
        ++round;
    }
    at = candidate(std::move(at.plan));  // without the rounding that the exchanges left in the sums
  }

  /// Looks beyond a local minimum. Each device in turn is held at each other choice while the rest adapt.
  /// The best of these plans, among those that pairs of moves could not reach, are polished.
  void escape(Candidate& best) {
    std::vector<Candidate> starts;
    for (std::size_t d = 0; d < choices_.devices(); ++d) {
      for (std::size_t c = choices_.first[d]; c < choices_.first[d + 1] && left_ > 0; ++c) {
        if (c == best.plan[d]) continue;
        Plan plan = best.plan;
        plan[d] = c;
        Candidate start = candidate(std::move(plan));
        move_each(start, d);
        if (!std::isfinite(start.score.excess_w + start.score.value)) continue;  // NaN cannot be sorted
        const std::size_t moves =
            std::transform_reduce(start.plan.begin(), start.plan.end(), best.plan.begin(), std::size_t{0},
                                  std::plus{}, std::not_equal_to{});
        if (moves > 2 && std::ranges::find(starts, start.plan, &Candidate::plan) == starts.end())
          starts.push_back(std::move(start));
      }
    }
    std::ranges::sort(starts, {}, [](const Candidate& start) {
      return std::pair{start.score.excess_w, start.score.value};
    });
    starts.resize(std::min(starts.size(), restarts));
    for (Candidate& start : starts) {
      polish(start);
      if (start.score.beats(best.score)) best = std::move(start);
    }
  }

  const ControlProblem& problem_;
  const Choices& choices_;
  Size left_;
  Terms scale_;  ///< the sums with every device at its highest
  std::vector<Offer> offers_;
};

/// Tries every plan, counting through them like an odometer.
Candidate try_every_plan(const ControlProblem& problem) {
  const Choices& choices = problem.choices;
  const std::size_t devices = choices.devices();
  Candidate best{problem.present, {}, problem.score(choices.sum(problem.present))};
  Plan plan{choices.first.begin(), choices.first.end() - 1};
  std::vector<Terms> sums_from(devices + 1);
  for (std::size_t changed = devices; changed <= devices; ++changed) {
    for (std::size_t d = changed; d-- > 0;) {
      sums_from[d] = sums_from[d + 1];
      sums_from[d] += choices.terms[plan[d]];
    }
    if (const Score score = problem.score(sums_from[0]); score.beats(best.score)) best = {plan, {}, score};
    for (changed = 0; changed < devices && ++plan[changed] == choices.first[changed + 1]; ++changed)
      plan[changed] = choices.first[changed];
  }
  return best;
}

}  // namespace

std::optional<Plan> optimise(const ControlProblem& problem) {
  if (problem.options.max_evaluations == 0) return {};
  const auto most = static_cast<double>(problem.options.max_evaluations);
  double plans = 1;
  for (std::size_t d = 0; d < problem.choices.devices() && plans <= most; ++d)
    plans *= static_cast<double>(problem.choices.first[d + 1] - problem.choices.first[d]);
  Candidate best = plans <= most ? try_every_plan(problem) : PlanSearch{problem}.run();
  if (best.score.excess_w > 0 || !std::isfinite(best.score.value)) return {};
  return std::move(best.plan);
}

Plan safe_plan(const ControlProblem& problem) {
  const Choices& choices = problem.choices;
  Plan plan;
  std::vector<std::pair<double, std::size_t>> by_efficiency;
  for (std::size_t d = 0; d < choices.devices(); ++d) {
    std::size_t lowest = std::min(choices.first[d] + 1, choices.first[d + 1] - 1);
    for (std::size_t c = lowest; c < choices.first[d + 1]; ++c) {
      if (bound_w(choices.terms[c]) < bound_w(choices.terms[lowest])) lowest = c;
    }
    plan.push_back(lowest);
    by_efficiency.emplace_back(choices.terms[lowest][Terms::capacity_now] / bound_w(choices.terms[lowest]),
                               d);
  }
  std::ranges::sort(by_efficiency);
  Terms sums = choices.sum(plan);
  for (const auto& [efficiency, d] : by_efficiency) {
    if (problem.score(sums).excess_w <= 0) break;
    sums = sums.exchanged(choices.terms[plan[d]], choices.terms[choices.first[d]]);
    plan[d] = choices.first[d];
  }
  return plan;
}

}  // namespace checkmat::detail
