// Devices and sensors that misbehave.

#include <optional>
#include <utility>

#include <checkmat/checkmat.hpp>

#include "clusters.hpp"
#include "support/test.hpp"

namespace checkmat::test {
namespace {

TEST_CASE("a device that ignores its orders is planned round under the cap, and used again when it obeys") {
  const int held = GENERATE(0, 9);
  Rack rack{a100s(3)};
  rack.seen.backlog.reset();
  Governor governor{rack.devices, {.cap_w = 300}};
  for (int step = 0; step < 1500; ++step) {
    Decision decision = governor.step(rack.seen);
    const bool stuck = decision.devices[0].stuck;
    decision.devices[0].state = held;
    const double power_w = rack.run(decision, 0);
    CAPTURE(held, step);
    if (step > 8) REQUIRE((stuck && power_w <= 300));
  }
  for (int step = 0; step < 10; ++step) REQUIRE(rack.run(governor.step(rack.seen), 0) <= 300);
  CHECK_FALSE(rack.settle(governor, 0, 1).devices[0].stuck);
}

TEST_CASE("an actuator that lags by one long step is not stuck") {
  Rack rack{a100s(4)};
  rack.seen.backlog.reset();
  Governor governor{rack.devices, {.period_s = 5}};
  Decision pending = governor.step(rack.seen);
  for (int step = 0; step < 40; ++step) {
    governor.set_cap(step / 5 % 2 == 0 ? 300 : 500);
    rack.run(std::exchange(pending, governor.step(rack.seen)), 0);
    REQUIRE(std::ranges::none_of(pending.devices, &DeviceDecision::stuck));
  }
}

TEST_CASE("one false spike of power is passed over, and a lasting one is believed") {
  Rack rack{a100s(4)};
  rack.seen.backlog.reset();
  Governor governor{rack.devices, {.cap_w = 400}};
  const double capacity = rack.settle(governor, 0, 30).capacity;
  *rack.seen.devices[0].power_w *= 25;
  CHECK(rack.settle(governor, 0, 3).capacity == Catch::Approx(capacity));

  for (PowerState& state : rack.devices[0].states) state.power_w *= 8;
  rack.settle(governor, 0, 3);
  CHECK(rack.power_w <= 400);
}

TEST_CASE("a device that hangs, or does not wake, loses its work for a while") {
  const bool hangs = GENERATE(true, false);
  Rack rack{a100s(3)};
  Governor governor{rack.devices};
  const auto run_broken = [&](int steps) {
    int trusted = 0;
    for (int step = 0; step < steps; ++step) {
      const DeviceDecision told = rack.settle(governor, 2.5, 1).devices[0];
      DeviceObservation& seen = rack.seen.devices[0];
      *rack.seen.backlog += std::exchange(*seen.work_done, 0);
      if (!hangs) seen = {.id = seen.id, .power_w = 10, .state = parked_state};
      trusted += told.unresponsive ? 0 : 1;
      REQUIRE((!told.unresponsive || told.share == 0));
    }
    return trusted;
  };
  rack.settle(governor, 2.5, 20);
  CHECK(run_broken(30) <= 15);
  CHECK(run_broken(1000) < 80);
  CHECK(rack.settle(governor, 2.5, 620).devices[0].share > 0.3);
}

TEST_CASE("a hung device that goes on drawing power is allowed for under the cap") {
  Rack rack{a100s(3)};
  Governor governor{rack.devices, {.cap_w = 400}};
  rack.settle(governor, 3, 20);
  for (int step = 0; step < 40; ++step) {
    rack.seen.devices[0] = {.id = "gpu0", .power_w = 153.408, .busy = 1, .work_done = 0, .state = 9};
    const Decision decision = rack.settle(governor, 3, 1);
    if (step < 10) continue;
    REQUIRE(decision.devices[0].unresponsive);
    REQUIRE(153.408 + *rack.seen.devices[1].power_w + *rack.seen.devices[2].power_w <= 400);
  }
}

}  // namespace
}  // namespace checkmat::test
