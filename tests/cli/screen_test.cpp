#include <atomic>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <future>
#include <memory>
#include <random>
#include <set>
#include <string>
#include <thread>

#include <checkmat/core/error.hpp>

#include "cli/screen/session.hpp"
#include "program.hpp"

namespace checkmat::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using cli::ScreenVerdict;

/// How a simulated device behaves in its kth product, and in its kth comparison.
struct Behaviour {
  std::function<Status(Size k, const EventHandler&)> product = [](Size, const EventHandler&) {
    return Status::clean;
  };
  std::function<Size(Size k)> differences = [](Size) { return 0; };
  std::function<void(std::uint64_t seed)> draw = [](std::uint64_t) {};
};

class SimulatedWorkload final : public cli::Workload {
 public:
  SimulatedWorkload(Behaviour behaviour, EventHandler handler)
      : behaviour_{std::move(behaviour)}, handler_{std::move(handler)} {}

  [[nodiscard]] std::string name() const override { return "simulated"; }
  void draw(std::uint64_t seed) override { behaviour_.draw(seed); }
  Done multiply(std::size_t, std::shared_ptr<Injector>) override {
    return {{behaviour_.product(products_++, handler_)}, 1, 2};
  }
  [[nodiscard]] Size differences() override { return behaviour_.differences(comparisons_++); }

 private:
  Behaviour behaviour_;
  EventHandler handler_;
  Size products_ = 0;
  Size comparisons_ = 0;
};

cli::Candidate simulated(const std::string& name, const Behaviour& behaviour = {}, int workloads = 1) {
  const auto furnish = [=](const EventHandler& handler) {
    cli::Workloads all;
    for (int k = 0; k < workloads; ++k)
      all.push_back(std::make_unique<SimulatedWorkload>(behaviour, handler));
    return all;
  };
  return {name, [=] { return cli::Rig{"simulated", "uuid of " + name, furnish}; }};
}

cli::DeviceRecords screened(const std::vector<cli::Candidate>& candidates,
                            const cli::ScreenPlan& plan = {.seconds = 1e-3}) {
  return cli::screen_all(candidates, plan, [](const cli::DeviceRecords&) {});
}

/// A device whose first or second product ends so. Both always run, unless the first is not clean.
Behaviour once(Size when, const std::function<Status(const EventHandler&)>& ending) {
  return {
      .product = [=](Size k, const EventHandler& tell) { return k == when ? ending(tell) : Status::clean; }};
}

}  // namespace

TEST_CASE("any mix of devices gets the verdict of each, and passes only if all are sound") {
  const auto faulty = [](bool persistent) {
    return [=](const EventHandler& tell) {
      Event event;
      event.persistent = persistent;
      tell(event);
      return Status::corrected;
    };
  };
  const auto given_up = [&](const EventHandler& tell) {
    faulty(false)(tell);
    return Status::failed;
  };
  const auto silently = [](Status status) { return [=](const EventHandler&) { return status; }; };
  const auto lost = [](const EventHandler&) -> Status { throw DeviceError{"illegal address"}; };
  const auto full = [](const EventHandler&) -> Status { throw OutOfMemory{"no room"}; };
  const auto faulty_set_up = [&] {
    return cli::Rig{"simulated", "uuid", [&](const EventHandler& tell) {
                      faulty(false)(tell);
                      return simulated("inner").open().furnish(tell);
                    }};
  };
  const std::vector<std::pair<cli::Candidate, ScreenVerdict>> kinds{
      {simulated("sound", {}, 3), ScreenVerdict::passed},
      {simulated("transient", once(0, faulty(false))), ScreenVerdict::transient},
      {simulated("persistent", once(1, faulty(true))), ScreenVerdict::persistent},
      {simulated("corrected in silence", once(1, silently(Status::corrected))), ScreenVerdict::transient},
      {simulated("failed in silence", once(0, silently(Status::failed))), ScreenVerdict::persistent},
      {simulated("failed after a transient fault", once(0, given_up)), ScreenVerdict::persistent},
      {simulated("unchecked", once(1, silently(Status::unchecked))), ScreenVerdict::broken},
      {simulated("unrepeatable", {.differences = [](Size k) { return k == 0 ? 1 : 0; }}),
       ScreenVerdict::transient},
      {simulated("lost", once(1, lost)), ScreenVerdict::broken},
      {simulated("never ran", once(0, lost)), ScreenVerdict::incomplete},
      {simulated("full", once(1, full)), ScreenVerdict::incomplete},
      {simulated("no workload", {}, 0), ScreenVerdict::incomplete},
      {{"faulty set-up", faulty_set_up}, ScreenVerdict::transient},
      {{"closed", []() -> cli::Rig { throw DeviceError{"busy"}; }}, ScreenVerdict::incomplete}};

  std::mt19937 random{8};
  for (std::size_t trial = 0; trial < 4 * kinds.size(); ++trial) {
    std::vector<std::size_t> picks(1 + random() % 4);
    picks[random() % picks.size()] = trial % kinds.size();
    if (trial >= kinds.size()) picks.push_back(random() % kinds.size());
    std::vector<cli::Candidate> candidates;
    candidates.reserve(picks.size());
    for (const std::size_t pick : picks) candidates.push_back(kinds[pick].first);

    const cli::DeviceRecords records = screened(candidates);
    REQUIRE(records.size() == picks.size());
    bool all_sound = true;
    for (std::size_t k = 0; k < picks.size(); ++k) {
      INFO(records[k].name);
      CHECK(name_of(records[k].verdict()) == name_of(kinds[picks[k]].second));
      CHECK(verdict_on(records) >= records[k].verdict());
      all_sound = all_sound && picks[k] == 0;
    }
    CHECK((verdict_on(records) == ScreenVerdict::passed) == all_sound);
  }
  CHECK(cli::verdict_on(screened({})) == ScreenVerdict::incomplete);
}

TEST_CASE("devices are screened at the same time") {
  std::atomic<int> arrived = 0;
  const Behaviour meets = once(0, [&](const EventHandler&) {
    ++arrived;
    for (int wait = 0; arrived < 3 && wait < 10000; ++wait)
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    return arrived == 3 ? Status::clean : Status::failed;
  });
  const auto records = screened({simulated("a", meets), simulated("b", meets), simulated("c", meets)});
  CHECK(verdict_on(records) == ScreenVerdict::passed);
  CHECK(records.at(2).uuid == "uuid of c");
}

TEST_CASE("a device that hangs is reported, and not waited for") {
  std::promise<void> release;
  const auto stuck = once(1, [released = release.get_future().share()](const EventHandler&) -> Status {
    released.wait();
    throw DeviceError{"too late"};
  });
  const auto records = screened({simulated("stuck", stuck)}, {.seconds = 1e-3, .patience = 0.05});
  release.set_value();
  CHECK(verdict_on(records) == ScreenVerdict::broken);
  CHECK_THAT(records.at(0).message, ContainsSubstring("finished nothing"));
}

TEST_CASE("every turn of a screen has new operands, which follow from the seed") {
  const auto seeds_from = [](std::uint64_t seed) {
    std::vector<std::uint64_t> seeds;
    const Behaviour notes{.draw = [&](std::uint64_t drawn) { seeds.push_back(drawn); }};
    const auto records = screened({simulated("a", notes, 3)}, {.seconds = 0.01, .seed = seed});
    CHECK(std::ssize(seeds) == records.at(0).total().repeats);
    CHECK(std::set(seeds.begin(), seeds.end()).size() == seeds.size());
    return seeds;
  };
  CHECK(seeds_from(5).at(0) == seeds_from(5).at(0));
  CHECK(seeds_from(5).at(0) != seeds_from(6).at(0));
}

TEST_CASE("a rehearsal that finds nothing does not pass") {
  const auto records = screened({simulated("deaf")}, {.seconds = 1e-3, .rehearsal = FaultOptions{}});
  CHECK(verdict_on(records) == ScreenVerdict::incomplete);
  CHECK_THAT(records.at(0).message, ContainsSubstring("none of the injected faults"));
}

TEST_CASE("a rehearsal ends on a device whose products are never checked") {
  const Behaviour overflows{.product = [](Size k, const EventHandler&) {
    if (k > 1000) throw Error{"it would never have ended"};
    return Status::unchecked;
  }};
  const auto records = screened({simulated("a", overflows)}, {.seconds = 1e-3, .rehearsal = FaultOptions{}});
  CHECK(verdict_on(records) == ScreenVerdict::broken);
  CHECK_THAT(records.at(0).message, ContainsSubstring("none of the injected faults"));
}

CHECKMAT_DEVICE_TEST(screens_clean, "a sound device passes a screen of every precision") {
  const auto result = run_json(device, {"screen", "--seconds", "0.3"});
  CHECK(result.at("verdict") == "passed");
  CHECK(result.at("faults_detected") == 0);
  CHECK(result.at("events").empty());
  const auto& first = result.at("devices").at(0);
  CHECK(first.at("uuid").get<std::string>().starts_with(device == "cpu" ? "cpu" : "GPU-"));
  CHECK(first.at("seconds") >= 0.15);
  const auto& workloads = first.at("by_workload");
  for (const char* name : {"gemm-f64", "gemm-f32", "spmv-f64", "spmv-f32"}) CHECK(workloads.contains(name));
  CHECK(workloads.contains("gemm-f16") == (device != "cpu"));
  for (const auto& line : workloads) {
    CHECK(line.at("repeats") >= 1);
    CHECK(line.at("products") == 2 * line.at("repeats").get<Size>());
    CHECK(line.at("checksums") >= line.at("products"));
  }
}

CHECKMAT_DEVICE_TEST(screens_faults, "each workload of a screen finds an injected fault, and labels it") {
  for (const std::string kind : {"bit", "tile", "persistent"}) {
    const std::string label = kind == "persistent" ? "persistent" : "transient";
    const auto result = run_json(device, {"screen", "--seconds", "0.001", "--inject", kind}, 4);
    INFO(kind << result.dump(1));
    CHECK(result.at("verdict") == label);
    CHECK(result.at("faults_detected") == result.at(label));
    CHECK(result.at("faults_injected") >= result.at("faults_detected"));
    const auto& first = result.at("devices").at(0);
    for (const auto& line : first.at("by_workload")) CHECK(line.at(label) == 1);
    CHECK(result.at("events").size() == result.at("faults_detected"));
    CHECK(result.at("events").at(0).at("uuid").is_string());
  }
}

TEST_CASE("a screen finds a flipped bit that is far below the checks' floor") {
  // This seed flips one of the lowest, which only the second product can show.
  const Run result = run({"screen", "--device", "cpu", "--precision", "f64", "--seconds", "0.001", "--inject",
                          "bit", "--site", "output", "--seed", "2"});
  CHECK(result.exit_code == 4);
  CHECK_THAT(result.err,
             ContainsSubstring("cpu, gemm-f64: two products of the same operands differ in 1 word"));
  CHECK_THAT(result.out, ContainsSubstring("cpu by workload") && !ContainsSubstring("f32"));
}

TEST_CASE("a screen that can run nothing is refused") {
  check_refused({"screen", "--device", "cpu", "--precision", "bf16"}, "no such precision");
  check_refused({"screen", "--device", "cuda:999"}, "no GPU");
  check_refused({"screen", "--device", "cpu", "--seconds", "0"}, "--seconds");
  check_refused({"screen", "--device", "cpu", "--no-check"}, "--no-check");
  check_refused({"screen", "--device", "cpu", "--seconds", "0.001", "--inject", "bit:0"}, "--inject");
  if (has_gpu()) return;
  check_refused({"screen"}, "--device cpu screens the CPU");
  check_refused({"screen", "--device", "cuda", "--json"}, "no GPU");
}

}  // namespace checkmat::test
