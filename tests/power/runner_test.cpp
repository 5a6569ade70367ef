#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>

#include <checkmat/checkmat.hpp>

#include "support/test.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using WallClock = std::chrono::steady_clock;

double seconds_from(WallClock::time_point start) {
  return std::chrono::duration<double>{WallClock::now() - start}.count();
}

/// Devices that draw 100 W, and 500 W more while work() runs.
class Meter final : public PowerSensor {
 public:
  void work() {
    const WallClock::time_point start = WallClock::now();
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    busy_s += seconds_from(start);
  }

  void read(std::vector<DeviceObservation>& devices) override {
    hung.wait(true);
    if (broken) throw std::runtime_error{"the meter broke"};
    const double seconds = seconds_from(std::exchange(read_at_, WallClock::now()));
    const double total_s = busy_s;
    for (DeviceObservation& device : devices) device.power_w = 100 + 500 * (total_s - read_busy_s_) / seconds;
    read_busy_s_ = total_s;
  }

  std::atomic<double> busy_s = 0;
  std::atomic<bool> broken = false;
  std::atomic<bool> hung = false;

 private:
  WallClock::time_point read_at_ = WallClock::now();
  double read_busy_s_ = 0;
};

PowerDevice paced_device(const std::string& id) { return {.id = id, .states = {{450, 1}}, .idle_w = 80}; }

Decision with_duty(double duty) {
  Decision decision;
  decision.devices.push_back({.id = "a", .state = 0, .duty = duty});
  return decision;
}

TEST_CASE("a pacer keeps the busy time to the duty, however many threads share the device", "[timed]") {
  const int threads = GENERATE(1, 3);
  Pacer pacer;
  Meter meter;
  std::atomic<int> done = 0;
  pacer.apply(with_duty(0.25));
  const WallClock::time_point start = WallClock::now();
  {
    std::vector<std::jthread> workers(static_cast<std::size_t>(threads));
    for (std::jthread& worker : workers) {
      worker = std::jthread{[&] {
        while (seconds_from(start) < 0.6) done += pacer.run("a", [&] { meter.work(); }, 2) ? 2 : 0;
      }};
    }
  }
  std::vector<DeviceObservation> seen{{"a"}};
  pacer.observe(seen);
  CHECK(seen[0].work_done == done.load());
  // The margins are for a machine that is busy with other things.
  CHECK(seen[0].busy < 0.35);
  CHECK(seen[0].busy > 0.1);
  CHECK(meter.busy_s <= threads * *seen[0].busy * seconds_from(start) * 1.01);
}

TEST_CASE("a pacer gives no work to a device without a duty, and counts none that threw") {
  Pacer pacer{0.01};
  int calls = 0;
  const auto work = [&] { ++calls; };
  CHECK_FALSE(pacer.run("a", work));
  pacer.apply(with_duty(1));
  CHECK(pacer.run("a", work));
  CHECK_THROWS_WITH(pacer.run("a", [] { throw std::runtime_error{"mine"}; }), "mine");
  pacer.apply({});
  CHECK_FALSE(pacer.run("a", work));
  CHECK(calls == 1);
  std::vector<DeviceObservation> seen{{"a"}};
  pacer.observe(seen);
  CHECK(seen[0].work_done == 1);
  pacer.observe(seen);
  CHECK(seen[0].busy == 0);
  CHECK_THROWS_WITH(pacer.apply(with_duty(1.5)), ContainsSubstring("duty"));
}

TEST_CASE("a started runner holds a set point by pacing, from a wrong guess", "[timed]") {
  const auto meter = std::make_shared<Meter>();
  PowerRunner runner{{paced_device("a")}, meter, {.cap_w = 300, .period_s = 0.05}};
  std::atomic<int> steps = 0;
  runner.start([&](const Observations&, const Decision&) { ++steps; });
  const auto run_for = [&](double seconds) {
    const WallClock::time_point start = WallClock::now();
    const double before_s = meter->busy_s;
    while (seconds_from(start) < seconds) (void)runner.run("a", [&] { meter->work(); });
    return 100 + 500 * (meter->busy_s - before_s) / seconds_from(start);
  };
  (void)run_for(0.7);
  const double mean_w = run_for(1);
  runner.stop();
  CHECK(steps > 5);
  CHECK(mean_w < 1.1 * 300);
  CHECK(mean_w > 0.6 * 300);
}

TEST_CASE("a runner passes on the load, and the faults that take a device's work away") {
  const auto meter = std::make_shared<Meter>();
  PowerRunner runner{{paced_device("a")}, meter, {.period_s = 0.01}};
  runner.add_device(paced_device("b"));
  runner.submit(1000);
  CHECK(runner.step().devices.at(1).share == Catch::Approx(0.5));
  CHECK(runner.run("b", [] {}, 400));
  Event event;
  for (const char* device : {"b", "cpu", "b", "b"}) {
    event.uuid = device;
    runner.report(event);
  }
  CHECK(runner.step().devices.at(1).quarantined);
  CHECK_FALSE(runner.run("b", [] {}));
  CHECK(runner.run("a", [] {}, 70));
  runner.withdraw(30);

  std::atomic<double> backlog = -1;
  runner.start([&](const Observations& seen, const Decision&) { backlog = seen.backlog.value_or(-2); });
  while (backlog == -1) std::this_thread::yield();
  runner.stop();
  CHECK(backlog == 500);
  runner.remove_device("b");
  CHECK(runner.step().devices.size() == 1);
  CHECK_THROWS_WITH(runner.run("b", [] {}), ContainsSubstring("no device 'b'"));
}

TEST_CASE("a sensor that throws leaves a runner pacing for the worst case, and is reported") {
  const auto meter = std::make_shared<Meter>();
  PowerRunner runner{{paced_device("a")}, meter, {.cap_w = 300, .period_s = 0.01, .stale_after_s = 0}};
  runner.start();
  meter->broken = true;
  while (runner.decision().basis != DecisionBasis::stale_sensor) std::this_thread::yield();
  CHECK_THROWS_WITH(runner.stop(), "the meter broke");
  CHECK_THROWS_WITH(runner.step(), "the meter broke");
  CHECK((80 + 370 * runner.decision().devices.at(0).duty) * 1.3 <= 300.01);
}

TEST_CASE("while its sensor hangs, a runner still follows the cap") {
  const auto meter = std::make_shared<Meter>();
  PowerRunner runner{{paced_device("a")}, meter, {.period_s = 0.01, .stale_after_s = 0.1}};
  runner.start();
  meter->hung = true;
  const auto work_until = [&](DecisionBasis basis) {
    const WallClock::time_point start = WallClock::now();
    while (runner.decision().basis != basis && seconds_from(start) < 20)
      (void)runner.run("a", [&] { meter->work(); });
    CHECK(runner.decision().basis == basis);
  };
  work_until(DecisionBasis::stale_sensor);
  runner.set_cap(10);
  work_until(DecisionBasis::cap_unreachable);
  CHECK_FALSE(runner.run("a", [] {}));

  runner.set_cap({});
  meter->hung = false;
  meter->hung.notify_all();
  work_until(DecisionBasis::optimised);
  runner.stop();
}

TEST_CASE("a step handler may stop its runner") {
  PowerRunner runner{{paced_device("a")}, std::make_shared<Meter>(), {.period_s = 0.001}};
  std::atomic<int> steps = 0;
  for (int turn = 1; turn <= 2; ++turn) {
    runner.start([&](const Observations&, const Decision&) {
      runner.stop();
      ++steps;
    });
    while (steps < turn) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    runner.stop();
    CHECK(steps == turn);
  }
}

TEST_CASE("a runner refuses what it could not carry out") {
  CHECK_THROWS_WITH((PowerRunner{{}, nullptr}), ContainsSubstring("sensor"));
  const PowerDevice clocked{.id = "a", .states = a100_clock_curve()};
  CHECK_THROWS_WITH((PowerRunner{{clocked}, std::make_shared<Meter>()}), ContainsSubstring("actuator"));
}

#ifdef CHECKMAT_WITH_CUDA
TEST_CASE("pacing holds a real GPU near a set point", "[cuda][slow]") {
  constexpr Size n = 4096;
  const Cuda gpu;
  const Nvml nvml;
  std::vector<double> elements(n * n);
  for (std::size_t k = 0; k < elements.size(); ++k) elements[k] = std::sin(static_cast<double>(k));
  const auto a = upload(gpu, elements);
  auto c = allocate<double>(gpu, n * n);
  const MatrixView<const double, Cuda::Space> input{a.data(), n, n};
  const auto multiply = [&] {
    REQUIRE(gemm(gpu, 1.0, input, input, 0.0, MatrixView<double, Cuda::Space>{c.data(), n, n}).ok());
  };
  multiply();

  const PowerDevice device = nvml.describe(gpu.uuid());
  const double cap_w = device.states[0].power_w / 2;
  PowerRunner runner{{device}, std::make_shared<NvmlSensor>(nvml), {.cap_w = cap_w, .period_s = 0.15}};
  runner.start();
  const auto run_for = [&](double seconds) {
    const double before_j = nvml.energy_j(gpu.uuid());
    const WallClock::time_point start = WallClock::now();
    while (seconds_from(start) < seconds) (void)runner.run(gpu.uuid(), multiply);
    return (nvml.energy_j(gpu.uuid()) - before_j) / seconds_from(start);
  };
  (void)run_for(3);
  const double mean_w = run_for(5);
  runner.stop();
  CHECK(mean_w < 1.05 * cap_w);
  CHECK((mean_w > 0.93 * cap_w || runner.decision().devices.at(0).duty == 1));
}
#endif

}  // namespace
}  // namespace checkmat::test
