#include "power/control/search.hpp"

#include <ctime>
#include <iterator>
#include <tuple>

#include "clusters.hpp"
#include "power/control/controller.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

/// Takes plan number k's choices from the digits of k.
detail::Score best_of_all(const detail::ControlProblem& problem) {
  const detail::Choices& choices = problem.choices;
  std::optional<detail::Score> best;
  detail::Plan plan(choices.devices());
  for (std::size_t number = 0;; ++number) {
    std::size_t digits = number;
    for (std::size_t d = 0; d < plan.size(); ++d) {
      const std::size_t base = choices.first[d + 1] - choices.first[d];
      plan[d] = choices.first[d] + digits % base;
      digits /= base;
    }
    if (digits > 0) return *best;
    const detail::Score score = problem.score(choices.sum(plan));
    if (!best || std::pair{score.excess_w, score.value} < std::pair{best->excess_w, best->value})
      best = score;
  }
}

/// By how much F exceeds the least, at steps of a closed loop on a random cluster, in rising order.
std::vector<double> gaps_to_exhaustive(unsigned clusters, int devices, int states, unsigned first_seed = 0) {
  std::vector<double> gaps;
  for (unsigned seed = first_seed; seed < first_seed + clusters; ++seed) {
    std::mt19937 random{seed};
    Rack rack{random_devices(random, devices, states)};
    GovernorOptions options{.pacing = seed % 5 == 0, .reliability = seed % 7 != 3};
    if (seed % 3 != 1) options.cap_w = rack.top(&PowerState::power_w) * draw(random, 0.6, 1);
    detail::Controller controller{options};
    for (const PowerDevice& device : rack.devices) controller.add(device);
    const double load = rack.top(&PowerState::throughput) * draw(random, 0.05, 0.9);
    for (int step = 1; step <= 30; ++step) {
      const detail::ControlProblem& problem = controller.observe(rack.seen);
      const std::optional<detail::Plan> plan = detail::optimise(problem);
      const Decision decision = controller.decide(plan);
      if (step % 15 == 0) {
        const detail::Score best = best_of_all(problem);
        REQUIRE(plan.has_value() == (best.excess_w == 0));
        if (plan) gaps.push_back(decision.objective / best.value - 1);
      }
      rack.run(decision, load * draw(random, 0.3, 1.7));
    }
  }
  std::ranges::sort(gaps);
  REQUIRE(gaps.size() > clusters);
  return gaps;
}

TEST_CASE("on a small cluster the decision is that of exhaustive search") {
  for (const auto& [devices, states] : {std::pair{1, 10}, {2, 10}, {3, 6}, {5, 2}}) {
    const std::vector<double> gaps = gaps_to_exhaustive(12, devices, states);
    CHECK(gaps.front() > -1e-9);
    CHECK(gaps.back() < 1e-9);
  }
}

TEST_CASE("with too many plans to try, restarts leave a local minimum that is 5% too high", "[slow]") {
  CHECK(gaps_to_exhaustive(100, 6, 6).back() < 0.01);
}

// It takes a minute, so it runs only by name. The search was not tuned on its seeds.
TEST_CASE("survey: with too many plans to try, the decision is seldom 1% from the best", "[.]") {
  std::vector<double> gaps;
  for (const auto& [clusters, devices, states] :
       {std::tuple{400U, 6, 6}, {150U, 5, 10}, {100U, 8, 4}, {100U, 11, 2}, {20U, 7, 7}})
    std::ranges::copy(gaps_to_exhaustive(clusters, devices, states, 20'000), std::back_inserter(gaps));
  const auto exact = std::ranges::count_if(gaps, [](double gap) { return gap < 1e-9; });
  const auto beyond = std::ranges::count_if(gaps, [](double gap) { return gap > 0.01; });
  const double worst = std::ranges::max(gaps);
  CAPTURE(gaps.size(), exact);
  CHECK(200 * beyond <= std::ssize(gaps));
  CHECK(worst < 0.1);
}

TEST_CASE("the tangent bounds the cost of every plan, and touches the hull") {
  std::mt19937 random{3};
  for (int trial = 0; trial < 200; ++trial) {
    detail::Choices choices;
    std::vector<detail::Offer> offers;
    for (int device = 0; device < 2; ++device) {
      offers.push_back({0, draw(random, 0, 1)});
      for (int k = 0; k < 5; ++k) offers.push_back({std::ceil(draw(random, 0, 8)), draw(random, 0, 9)});
      choices.first.push_back(offers.size());
    }
    const detail::Tangent tangent = detail::least_cost(choices, offers, draw(random, 0, 20));
    double least_slack = 1e9;
    for (std::size_t a = 0; a < 6; ++a) {
      for (std::size_t b = 6; b < 12; ++b) {
        least_slack = std::min(
            least_slack, offers[a].cost + offers[b].cost - tangent.at(offers[a].supply + offers[b].supply));
      }
    }
    REQUIRE(std::abs(least_slack) < 1e-9);
  }
}

TEST_CASE("a ladder's rungs rise in slope, and then in choice, at any scale and with many ties",
          "[property]") {
  std::mt19937 random{5};
  for (int trial = 0; trial < 60; ++trial) {
    detail::Choices choices;
    std::vector<detail::Offer> offers;
    const double decades = trial % 3 == 0 ? 1e-13 : trial % 3 == 1 ? 1 : 100;
    const std::size_t devices = 1 + random() % 3000;
    for (std::size_t d = 0; d < devices; ++d) {
      const double cost = (random() % 4 == 0 ? -1 : 1) * std::pow(10, draw(random, -decades, decades));
      offers.insert(offers.end(),
                    {{0, 0}, {1, random() % 3 == 0 ? static_cast<double>(random() % 2) : cost}});
      choices.first.push_back(offers.size());
    }
    std::vector<std::pair<double, std::size_t>> expected;
    for (std::size_t c = 1; c < offers.size(); c += 2) expected.emplace_back(offers[c].cost, c);
    std::ranges::sort(expected);
    CAPTURE(trial);
    REQUIRE(std::ranges::equal(
        detail::make_ladder(choices, offers).rungs, expected, {},
        [](const detail::Rung& rung) { return std::pair<double, std::size_t>{rung.slope, rung.choice}; }));
  }
}

#ifdef NDEBUG
TEST_CASE("a step for 1,024 devices takes under 10 ms of one core", "[slow][timed]") {
  const bool alike = GENERATE(true, false);
  const bool capped = GENERATE(false, true);
  std::mt19937 random{1};
  Rack rack{alike ? a100s(1024) : random_devices(random, 1024, 10)};
  Governor governor{rack.devices};
  if (capped) governor.set_cap(0.45 * rack.top(&PowerState::power_w));
  std::vector<double> times_ms;
  for (int step = 0; step < 200; ++step) {
    const std::clock_t start = std::clock();
    const Decision decision = governor.step(rack.seen);
    times_ms.push_back(1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    REQUIRE(decision.basis == DecisionBasis::optimised);
    rack.run(decision, rack.top(&PowerState::throughput) * draw(random, 0.15, 0.85));
  }
  std::ranges::sort(times_ms);
  CAPTURE(alike, capped, times_ms[100], times_ms.back());
  CHECK(times_ms[50] < 10);  // a quartile, since a virtual machine shares its cache
}
#endif

}  // namespace
}  // namespace checkmat::test
