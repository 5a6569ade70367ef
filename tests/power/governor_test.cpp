#include <cmath>
#include <limits>

#include <checkmat/checkmat.hpp>

#include "clusters.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

using Catch::Approx;
using Catch::Matchers::ContainsSubstring;

/// The rack's devices, with every power and throughput scaled.
std::vector<PowerDevice> misdescribed(const Rack& rack, double power, double throughput) {
  std::vector<PowerDevice> devices = rack.devices;
  for (PowerDevice& device : devices) {
    device.idle_w *= power;
    device.parked_w = *device.parked_w * power;
    for (PowerState& state : device.states) state = {state.power_w * power, state.throughput * throughput};
  }
  return devices;
}

auto awake_in(const Decision& decision) {
  return std::ranges::count(decision.devices, false, &DeviceDecision::parked);
}

TEST_CASE("a steady load is served near the least power, with the spare devices parked") {
  Rack rack{a100s(16)};
  Governor governor{rack.devices};
  const Decision decision = rack.settle(governor, 4, 700);
  // The curve's best is 68.1 W above parked for a throughput of 0.7165.
  CHECK(rack.power_w < 1.08 * (16 * 10 + 4 * 68.121 / 0.7165));
  CHECK(awake_in(decision) <= 8);
  CHECK(rack.seen.backlog < 4 * 5);
  CHECK(decision.load == Approx(4));
  CHECK(decision.power_w == Approx(rack.power_w).epsilon(0.05));
  const auto [speed, power, reliability] = decision.indices;
  CHECK(decision.objective == Approx(max_entropy(std::array{speed, power, reliability}, 8)));
}

TEST_CASE("with no backlog given, the devices run as fast as the cap allows") {
  const bool pacing = GENERATE(false, true);
  Rack rack{a100s(8)};
  rack.seen.backlog.reset();
  Governor governor{rack.devices, {.pacing = pacing}};
  CHECK(rack.settle(governor, 0, 3).capacity == Approx(8));
  governor.set_cap(700);
  rack.settle(governor, 0, 50);
  CHECK(rack.power_w <= 700);
  CHECK(rack.power_w > 0.96 * 700);
}

TEST_CASE(
    "any cluster stays under any cap that it can reach, though its power is a fifth more than was said") {
  for (unsigned seed = 0; seed < 30; ++seed) {
    std::mt19937 random{seed};
    Rack rack{random_devices(random, seed % 3 == 0 ? 2 : 30, 1 + static_cast<int>(seed % 6))};
    Governor governor{misdescribed(rack, 1 / 1.2, 1.3), {.pacing = seed % 2 == 0}};
    double cap_w = 0;
    for (int step = 0; step < 40; ++step) {
      if (step % 8 == 0) cap_w = rack.top(&PowerState::power_w) * draw(random, 0.1, 1);
      governor.set_cap(cap_w);
      const Decision decision = governor.step(rack.seen);
      const double power_w = rack.run(decision, rack.top(&PowerState::throughput) * draw(random, 0, 1.5));
      double shares = 0;
      for (const DeviceDecision& device : decision.devices) shares += device.share;
      CAPTURE(seed, step);
      REQUIRE(shares == Approx(decision.capacity > 0 || shares > 0 ? 1 : 0));
      REQUIRE(std::isfinite(decision.objective));
      REQUIRE((decision.basis == DecisionBasis::cap_unreachable ? decision.capacity == 0 : power_w <= cap_w));
    }
  }
}

TEST_CASE("the models are identified from noisy readings") {
  Rack rack{a100s(1)};
  std::vector<PowerDevice> guess = misdescribed(rack, 0.7, 1000);
  guess[0].thermal = ThermalModel{22, 0.2, 15};
  Governor governor{guess};
  std::mt19937 random{5};
  std::normal_distribution<double> noise{1, 0.05};
  Decision forced;  // a device that is run through its states, whatever the governor says
  for (int step = 0; step < 1500; ++step) {
    forced.devices = {{.id = "gpu0", .state = step / 50 * 7 % 10, .share = 1, .duty = draw(random, 0.2, 1)}};
    rack.run(forced, 1);
    DeviceObservation& seen = rack.seen.devices[0];
    for (std::optional<double>* reading : {&seen.power_w, &seen.temperature_c, &seen.work_done})
      **reading *= noise(random);
    (void)governor.step(rack.seen);
  }
  const PowerDevice model = governor.model("gpu0");
  for (std::size_t k = 0; k < model.states.size(); ++k) {
    CHECK(model.states[k].power_w == Approx(rack.devices[0].states[k].power_w).epsilon(0.05));
    CHECK(model.states[k].throughput == Approx(rack.devices[0].states[k].throughput).epsilon(0.05));
  }
  CHECK(model.idle_w == Approx(40).epsilon(0.05));
  CHECK(model.thermal->ambient_c + 80 * model.thermal->resistance_k_per_w == Approx(54).margin(1.5));
  CHECK(model.thermal->resistance_k_per_w == Approx(0.3).epsilon(0.15));
  CHECK(model.thermal->time_constant_s == Approx(30).epsilon(0.2));
}

TEST_CASE(
    "a workload that starts to draw more is back under the cap at once, and a false low reading is "
    "harmless") {
  const double rise = GENERATE(1.08, 1.5);
  Rack rack{a100s(32)};
  rack.seen.backlog.reset();
  Governor governor{rack.devices, {.cap_w = 2800}};
  std::mt19937 random{9};
  std::normal_distribution<double> noise{1, 0.05};
  for (int step = 0; step < 130; ++step) {
    for (PowerDevice& device : rack.devices) {
      for (PowerState& state : device.states) state.power_w *= step == 100 ? rise : 1;
    }
    const double power_w = rack.run(governor.step(rack.seen), 0);
    for (DeviceObservation& seen : rack.seen.devices) *seen.power_w *= step == 70 ? 0.1 : noise(random);
    CAPTURE(rise, step);
    REQUIRE((power_w > 2800) == (step == 100));
  }
}

TEST_CASE("a stale sensor is allowed for at its worst, until it is back") {
  const auto reading = GENERATE(std::optional<double>{}, std::optional{0.0}, std::optional{std::nan("")});
  Rack rack{a100s(8)};
  rack.seen.backlog.reset();
  Governor governor{rack.devices, {.cap_w = 700}};
  rack.settle(governor, 0, 20);
  for (int step = 1; step <= 6; ++step) {
    for (DeviceObservation& seen : rack.seen.devices) seen.power_w = reading;
    const Decision decision = governor.step(rack.seen);
    const double power_w = rack.run(decision, 0);
    CHECK(decision.basis == (step > 3 ? DecisionBasis::stale_sensor : DecisionBasis::optimised));
    CHECK(decision.devices[0].stale == (step > 3));
    CHECK(power_w * (step > 3 ? 1.299 : 1) <= 700);
  }
  CHECK(rack.settle(governor, 0, 20).basis == DecisionBasis::optimised);
  CHECK(rack.power_w > 0.95 * 700);
}

TEST_CASE("when the optimiser fails the devices take their lowest states, and park until the cap holds") {
  Rack rack{a100s(8)};
  Governor governor{rack.devices, {.cap_w = 1000, .max_evaluations = 0}};
  Decision decision = rack.settle(governor, 8, 5);
  CHECK(decision.basis == DecisionBasis::fallback);
  CHECK(std::ranges::count(decision.devices, 0, &DeviceDecision::state) == 8);
  governor.set_cap(230);
  decision = rack.settle(governor, 8, 5);
  CHECK(awake_in(decision) == 4);
  CHECK(rack.power_w <= 230);
  governor.set_cap(50);
  decision = rack.settle(governor, 8, 1);
  CHECK(decision.basis == DecisionBasis::cap_unreachable);
  CHECK(awake_in(decision) == 0);

  for (const Size evaluations : {1, 3, 20, 200}) {
    Rack other{a100s(8)};
    Governor hurried{other.devices, {.cap_w = 500, .max_evaluations = evaluations}};
    CHECK(other.settle(hurried, 8, 3).capacity > 0);
    CHECK(other.power_w <= 500);
  }
}

TEST_CASE("a device that keeps reporting faults loses its work, and gets it back once they are old") {
  const auto [counter, count] =
      GENERATE(std::pair{&DeviceObservation::faults, 1}, std::pair{&DeviceObservation::ecc_uncorrected, 1},
               std::pair{&DeviceObservation::ecc_corrected, 100});
  Rack rack{a100s(3)};
  rack.seen.backlog.reset();
  Governor governor{rack.devices, {.fault_memory_s = 100}};
  for (int fault = 1; fault <= 3; ++fault) {
    rack.seen.devices[1].*counter = count;
    const Decision decision = rack.settle(governor, 0, 5);
    CHECK(decision.devices[1].quarantined == (fault == 3));
    CHECK(decision.devices[1].share == Approx(fault == 3 ? 0 : 1.0 / 3));
  }
  CHECK(rack.settle(governor, 0, 90).devices[1].parked());
  CHECK(rack.settle(governor, 0, 15).devices[1].waking);
  CHECK(rack.settle(governor, 0, 10).devices[1].share > 0.3);
}

TEST_CASE("reliability moves work off a hot device, and off one that has had a fault") {
  const bool hot = GENERATE(true, false);
  Rack rack{a100s(3)};
  if (hot) rack.devices[0].thermal->resistance_k_per_w = 0.6;
  Governor governor{rack.devices};
  rack.seen.devices[0].faults = hot ? 0 : 2;
  const Decision decision = rack.settle(governor, 1.8, 150);
  CHECK(decision.devices[0].share < 0.85 * decision.devices[2].share);
}

TEST_CASE("devices may differ, vanish and join") {
  Rack rack{a100s(3)};
  for (PowerState& state : rack.devices[2].states) state.throughput /= 3;
  Governor governor{{rack.devices[0], rack.devices[2]}};
  rack.seen.devices.erase(rack.seen.devices.begin() + 1);
  CHECK(rack.settle(governor, 0.5, 400).devices[1].parked());

  rack.seen.devices.erase(rack.seen.devices.begin());
  Decision decision = rack.settle(governor, 0.5, 12);
  REQUIRE(decision.devices.size() == 1);
  CHECK(decision.devices[0].share == 1);

  governor.add_device(rack.devices[1]);
  rack.seen.devices.push_back({.id = "gpu1"});
  decision = rack.settle(governor, 0.5, 100);
  CHECK(decision.devices[1].share > 0.7);
  CHECK(rack.seen.backlog < 0.5 * 5);

  rack.seen.devices.clear();
  CHECK(governor.step(rack.seen).capacity == 0);
}

TEST_CASE("a standby load keeps devices awake for work that comes without warning") {
  Rack rack{a100s(16)};
  Governor bare{rack.devices};
  CHECK(awake_in(rack.settle(bare, 0, 900)) <= 1);
  Rack other{a100s(16)};
  Governor ready{other.devices, {.standby_load = 12}};
  other.settle(ready, 0, 900);
  for (int step = 0; step < 60; ++step) {
    other.settle(ready, 12, 1);
    REQUIRE(other.seen.backlog < 12 * 5);
  }
}

TEST_CASE("arrivals follow from the backlog and the work done, over steps of any length") {
  Rack rack{a100s(2)};
  Governor governor{rack.devices};
  Decision decision;
  for (int step = 0; step < 30; ++step) {
    rack.seen.arrived.reset();
    if (step > 0) rack.seen.elapsed_s = 2;
    decision = rack.settle(governor, 1, 1);
  }
  CHECK(decision.load == Approx(0.5));
}

TEST_CASE("a backlog alone is enough to follow the load") {
  const bool says_busy = GENERATE(true, false);
  Rack rack{a100s(8)};
  Governor governor{rack.devices};
  for (int step = 0; step < 600; ++step) {
    rack.seen.arrived.reset();
    for (DeviceObservation& seen : rack.seen.devices) {
      seen.work_done.reset();
      if (!says_busy) seen.busy.reset();
    }
    const Decision decision = rack.settle(governor, 4, 1);
    CAPTURE(says_busy, step);
    REQUIRE(rack.seen.backlog < 4 * 5);
    if (step > 300 && says_busy) REQUIRE(decision.load == Approx(4).epsilon(0.05));
  }
}

TEST_CASE("under a tight cap, devices are woken though the others must slow down for them") {
  Rack rack{a100s(16)};
  Governor governor{rack.devices, {.cap_w = 1250}};
  REQUIRE(awake_in(rack.settle(governor, 8, 700)) < 14);
  // Only all 16 can do this under the cap.
  CHECK(awake_in(rack.settle(governor, 11.25, 15)) == 16);
  rack.settle(governor, 11.25, 600);
  CHECK(rack.seen.backlog < 11.25 * 5);
  CHECK(rack.power_w <= 1250);
}

TEST_CASE("the throughput is identified from pieces of work that last for many steps") {
  Governor governor{{{.id = "a", .states = {{100, 1}}}}};
  for (int step = 0; step <= 400; ++step) {
    const DeviceObservation seen{.id = "a", .power_w = 100, .busy = 1, .work_done = step % 20 == 0 ? 5 : 0};
    REQUIRE(governor.step({{seen}}).devices[0].share == 1);
  }
  CHECK(governor.model("a").states[0].throughput == Approx(0.25).epsilon(0.02));
}

TEST_CASE("bad arguments are named, and change nothing") {
  const auto refuses_device = [](const std::function<void(PowerDevice&)>& spoil, const char* name) {
    std::vector<PowerDevice> devices = a100s(2);
    spoil(devices[1]);
    CHECK_THROWS_WITH(Governor{devices}, ContainsSubstring(name));
  };
  refuses_device([](PowerDevice& d) { d.id = "gpu0"; }, "is there already");
  refuses_device([](PowerDevice& d) { d.states.clear(); }, "number of states of device 'gpu1'");
  refuses_device([](PowerDevice& d) { d.states.resize(33, d.states.back()); }, "number of states");
  refuses_device([](PowerDevice& d) { d.states[2].throughput = 0; }, "states[2].throughput");
  refuses_device([](PowerDevice& d) { d.states[0].limit_w = 100; }, "states[1].limit_w");
  refuses_device([](PowerDevice& d) { d.idle_w = 500; }, "idle_w");
  refuses_device([](PowerDevice& d) { d.wake_s = std::nan(""); }, "wake_s");
  refuses_device([](PowerDevice& d) { d.wake_s = 31; }, "twice the wake_s of device 'gpu1'");
  CHECK_THROWS_WITH((Governor{{}, {.cap_w = -1}}), ContainsSubstring("cap_w"));
  CHECK_THROWS_WITH((Governor{{}, {.period_s = 100}}), ContainsSubstring("horizon_s"));

  Rack rack{a100s(2)};
  Governor governor{rack.devices};
  Governor twin{rack.devices};
  for (int step = 0; step < 20; ++step) {
    const auto refuses = [&](const std::function<void(Observations&)>& spoil, const char* name) {
      Observations bad = rack.seen;
      spoil(bad);
      CHECK_THROWS_WITH(governor.step(bad), ContainsSubstring(name));
    };
    refuses([](Observations& o) { o.devices[1].id = "other"; }, "no device 'other'");
    refuses([](Observations& o) { o.devices[1].id = "gpu0"; }, "listed twice");
    refuses([](Observations& o) { o.devices[1].state = 10; }, "state of device 'gpu1'");
    refuses([](Observations& o) { o.devices[1].faults = -1; }, "negative");
    refuses([](Observations& o) { o.backlog = std::nan(""); }, "backlog");
    refuses([](Observations& o) { o.elapsed_s = -1; }, "elapsed_s");
    const Decision decision = governor.step(rack.seen);
    REQUIRE(decision.objective == twin.step(rack.seen).objective);
    rack.run(decision, 1);
  }
}

TEST_CASE("no reading, however wild, gives a decision that is not finite or is over the cap") {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const std::array<std::optional<double>, 10> wild{std::nullopt, 0,   -1,   1e-300,   0.5,
                                                   70,           9e3, 1e29, infinity, std::nan("")};
  const std::array amounts{0.0, 1e-300, 1e-5, 1.0, 1e9};
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random{seed};
    const auto any = [&](const auto& values) { return values[random() % values.size()]; };
    Rack rack{a100s(seed % 2 == 0 ? 2 : 12)};
    Governor governor{rack.devices, {.cap_w = 500, .pacing = seed % 4 < 2}};
    for (int step = 0; step < 100; ++step) {
      for (DeviceObservation& seen : rack.seen.devices)
        seen = {seen.id, any(wild), any(wild), any(wild), any(wild)};
      const Decision decision = governor.step({rack.seen.devices, any(amounts), any(amounts), any(amounts)});
      CAPTURE(seed, step);
      REQUIRE(std::isfinite(decision.objective + decision.power_w + decision.capacity +
                            decision.relative_hazard));
      REQUIRE((decision.power_bound_w <= 500.001 || decision.basis == DecisionBasis::cap_unreachable));
    }
  }
}

}  // namespace
}  // namespace checkmat::test
