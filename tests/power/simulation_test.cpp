#include <cmath>
#include <numeric>

#include <checkmat/checkmat.hpp>

#include "clusters.hpp"
#include "power/simulation/rainflow.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

using Catch::Approx;

ClusterScenario azure_scenario() {
  ClusterScenario scenario{.load = read_load_trace(data_path("power/azure_llm_2023_conv.csv"))};
  const double mean = std::accumulate(scenario.load.begin(), scenario.load.end(), 0.0) / 3502;
  for (double& load : scenario.load) load *= 0.5 / mean;
  return scenario;
}

TEST_CASE("without control, energy, heat and lateness have their closed forms") {
  ClusterScenario scenario{.load = std::vector(2995, 0.5), .devices = 4};
  double temperature_c = 0;
  const SimulationReport steady = simulate(scenario, PowerPolicy::none, [&](const SimulatedStep& step) {
    if (step.time_s == 29) temperature_c = step.temperature_c;
  });
  CHECK(steady.energy_j == Approx(4 * (3000 * 40 + 2995 * 0.5 * 113.408)));
  CHECK(steady.peak_power_w == Approx(4 * 96.704));
  CHECK(temperature_c == Approx(42 + 0.3 * 56.704 * (1 - std::exp(-1))));
  CHECK(steady.thermal_hazard == Approx(thermal_hazard({}, 30 + 0.3 * 96.704)).epsilon(0.02));
  CHECK(steady.deadline_miss_fraction == 0);
  CHECK(steady.state_switches == 0);

  // Work that arrives at time t of a load of 3 waits for 2t, so all that comes after 2.5 s of the 10 is late.
  scenario.load.assign(10, 3);
  CHECK(simulate(scenario, PowerPolicy::none).deadline_miss_fraction == Approx(0.75));
  scenario.load.resize(100);
  CHECK(simulate(scenario, PowerPolicy::none).deadline_miss_fraction == Approx(0.75));
}

TEST_CASE("rainflow counting gives the cycles of the standard's example") {
  const WearModel wear{.cycle_wear_s = 1, .cycle_range_k = 1};
  detail::Rainflow cycles{wear, -2};
  for (const double value : {0, 1, -3, 5, 5, 2, -1, 3, -4, 4, -2}) cycles.add(value);
  // Half a cycle of ranges 3, 6 and 9, one and a half of 4, and one of 8.
  CHECK(cycles.wear() == Approx(0.5 * (9 + 36 + 81) + 1.5 * 16 + 64));
}

TEST_CASE("the foresight bound is the least energy that a dynamic program finds") {
  constexpr int grid = 60;  // parts of a second's work
  std::mt19937 random{2};
  for (int trial = 0; trial < 10; ++trial) {
    ClusterScenario scenario{
        .curve = {{50, 0.25}, {70, 0.5}, {150, 1}}, .devices = 1, .governor = {.deadline_s = 2}};
    std::vector<int> arrived{0};
    for (int second = 0; second < 10; ++second) {
      const int work = second < 8 ? static_cast<int>(random() % 5) * grid / 4 : 0;
      if (second < 8) scenario.load.push_back(static_cast<double>(work) / grid);
      arrived.push_back(arrived.back() + work);
    }
    const auto power_w = [](double rate) { return std::max(10 + 120 * rate, 160 * rate - 10); };
    std::vector<double> least_j{0};  // by the work done so far
    for (std::size_t time = 1; time < arrived.size(); ++time) {
      std::vector<double> next(static_cast<std::size_t>(arrived[time]) + 1, 1e99);
      for (auto to = static_cast<std::size_t>(arrived[std::max<std::size_t>(time, 2) - 2]); to < next.size();
           ++to) {
        for (std::size_t from = to - std::min<std::size_t>(to, grid); from <= to && from < least_j.size();
             ++from)
          next[to] = std::min(next[to], least_j[from] + power_w(static_cast<double>(to - from) / grid));
      }
      least_j = next;
    }
    CHECK(foresight_energy_j(scenario) == Approx(least_j.back()).epsilon(1e-9));
  }
}

TEST_CASE("every policy conserves work, repeats itself, and if on time needs the energy of foresight") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    std::mt19937 random{seed};
    ClusterScenario scenario{
        .devices = seed % 2 == 0 ? 2 : 12, .sensor_noise = 0.02, .delay_steps = seed / 2};
    for (int second = 0; second < 80; ++second) scenario.load.push_back(draw(random, 0, 0.3 * (seed + 1)));
    for (const PowerPolicy policy :
         {PowerPolicy::mpc, PowerPolicy::pi, PowerPolicy::fixed, PowerPolicy::none}) {
      double balance = 0;
      double energy_j = 0;
      const SimulationReport result = simulate(scenario, policy, [&](const SimulatedStep& step) {
        balance += step.load - step.served;
        energy_j += step.power_w;
        REQUIRE(step.backlog == Approx(balance).margin(1e-9));
        REQUIRE(step.served <= step.capacity);
      });
      CHECK(result.energy_j == energy_j);
      CHECK(result.deadline_miss_fraction <= 0.01);
      if (result.deadline_miss_fraction == 0) CHECK(result.energy_j >= foresight_energy_j(scenario));
      if (policy == PowerPolicy::mpc)
        CHECK(simulate(scenario, policy).relative_hazard == result.relative_hazard);
    }
  }
}

TEST_CASE("a baseline wakes a spare for a device that is lost") {
  const ClusterScenario scenario{.load = std::vector(600, 0.3), .devices = 8, .lose_device_at_s = 100};
  for (const PowerPolicy policy : {PowerPolicy::pi, PowerPolicy::fixed}) {
    std::vector<Size> awake;
    const SimulationReport result =
        simulate(scenario, policy, [&](const SimulatedStep& step) { awake.push_back(step.awake); });
    CHECK(result.deadline_miss_fraction <= 0.01);
    CHECK(awake[100] == awake[99] - 1);
    CHECK(awake[101] == awake[99]);
  }
}

TEST_CASE("the governor keeps its deadline through waves, jumps and bursts", "[slow]") {
  const std::array<std::function<double(int)>, 3> shapes{
      [](int t) { return 0.45 + 0.4 * std::sin(t / 100.0); },
      [](int t) { return t / 150 % 2 == 0 ? 0.9 : 0.05; }, [](int t) { return t % 40 < 4 ? 2.0 : 0.0; }};
  for (const auto& shape : shapes) {
    ClusterScenario scenario;
    for (int second = 0; second < 1200; ++second) scenario.load.push_back(shape(second));
    const SimulationReport governed = simulate(scenario, PowerPolicy::mpc);
    CHECK(governed.deadline_miss_fraction < 0.01);
    CHECK(governed.energy_j < simulate(scenario, PowerPolicy::none).energy_j);
  }
}

TEST_CASE("on the Azure trace the governor beats each baseline", "[data][slow]") {
  ClusterScenario scenario = azure_scenario();
  const int from_s = GENERATE(0, 1751);  // nothing was tuned on the second half
  scenario.load.erase(scenario.load.begin(), scenario.load.begin() + from_s);
  const SimulationReport mpc = simulate(scenario, PowerPolicy::mpc);
  CHECK(mpc.energy_j <= 0.7 * simulate(scenario, PowerPolicy::none).energy_j);
  CHECK(mpc.deadline_miss_fraction <= 0.01);
  CHECK(mpc.energy_j <= 1.15 * foresight_energy_j(scenario));
  for (const PowerPolicy policy : {PowerPolicy::pi, PowerPolicy::fixed}) {
    const SimulationReport baseline = simulate(scenario, policy);
    CHECK(baseline.deadline_miss_fraction <= 0.01);
    CHECK(mpc.energy_j < baseline.energy_j);
  }
  const SimulationReport careless = simulate(scenario, PowerPolicy::mpc_no_reliability);
  CHECK(mpc.relative_hazard <= 0.9 * careless.relative_hazard);
  CHECK(mpc.thermal_hazard + mpc.cycling_hazard <= 0.9 * (careless.thermal_hazard + careless.cycling_hazard));
  CHECK(mpc.state_switches < careless.state_switches);
}

TEST_CASE("a wrong model, noise, delay and a lost device leave the governor stable", "[data][slow]") {
  ClusterScenario scenario = azure_scenario();
  scenario.model_error = GENERATE(0.3, -0.3);
  scenario.sensor_noise = 0.05;
  scenario.delay_steps = 1;
  scenario.lose_device_at_s = 600;
  const SimulationReport free = simulate(scenario, PowerPolicy::mpc);
  CHECK(free.deadline_miss_fraction <= 0.01);
  CHECK(free.energy_j <= 1.15 * foresight_energy_j(scenario));

  // The cap falls at the height of the load.
  scenario.governor.cap_w = 7000;
  scenario.governor.pacing = GENERATE(false, true);
  scenario.cap_step = CapStep{1700, 4000};
  std::vector<Size> over;
  double capped_j = 0;
  (void)simulate(scenario, PowerPolicy::mpc, [&](const SimulatedStep& step) {
    if (step.power_w > step.cap_w && step.time_s > 0) over.push_back(step.time_s);
    if (step.time_s >= 1720 && step.time_s < 1820) capped_j += step.power_w;
  });
  CHECK(over == std::vector<Size>{1700});
  CHECK(capped_j > 0.95 * 4000 * 100);
}

TEST_CASE("a scenario out of range is refused by name") {
  using Catch::Matchers::ContainsSubstring;
  CHECK_THROWS_WITH(simulate({}, PowerPolicy::none), ContainsSubstring("seconds of load"));
  CHECK_THROWS_WITH(simulate({.load = {-1}}, PowerPolicy::none), ContainsSubstring("load"));
  CHECK_THROWS_WITH(foresight_energy_j({.load = {1}, .curve = {}}), ContainsSubstring("states"));
  CHECK_THROWS_WITH(simulate({.load = {1}, .devices = 5000}, PowerPolicy::mpc), ContainsSubstring("devices"));
  CHECK_THROWS_WITH(simulate({.load = {1}, .lose_device_at_s = 1}, PowerPolicy::mpc),
                    ContainsSubstring("lose"));
}

}  // namespace
}  // namespace checkmat::test
