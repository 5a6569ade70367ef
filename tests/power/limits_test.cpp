#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include <sys/wait.h>
#include <unistd.h>

#include <checkmat/checkmat.hpp>

#include "stand_in.hpp"

namespace checkmat::test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

Decision with_limits(const std::vector<double>& limits_w) {
  Decision decision;
  for (std::size_t k = 0; k < limits_w.size(); ++k)
    decision.devices.push_back({.id = StandIn::uuid(k), .state = 0, .limit_w = limits_w[k]});
  return decision;
}

/// Lowers two GPUs in a child process, which then ends without destroying anything.
void lower_and_end(const StandIn& rig, const std::function<void()>& end) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      NvmlLimits limits{StandIn::nvml(), rig.journal()};
      (void)limits.manage(StandIn::uuid(0));
      (void)limits.manage(StandIn::uuid(1));
      limits.apply(with_limits({250, 300}));
      end();
    } catch (...) {
      _exit(1);
    }
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
}

void crash() { std::raise(SIGKILL); }

TEST_CASE("earlier limits are on disk before the first change, and come back at the end") {
  const StandIn rig;
  rig.gpu(1).limit_mw = 480'000;
  {
    NvmlLimits limits{StandIn::nvml(), rig.journal()};
    CHECK(rig.board().sets == 0);
    const PowerDevice device = limits.manage(StandIn::uuid(1), 10);
    (void)limits.manage(StandIn::uuid(0));
    REQUIRE(device.states.size() == 8);
    CHECK(device.states.front().limit_w == 200);
    CHECK(device.states.back().limit_w == 480);
    CHECK(device.states.back().throughput == 10);

    limits.apply(with_limits({250, 690, 300}));
    CHECK(rig.limit_mw(0) == 250'000);
    CHECK(rig.limit_mw(1) == 480'000);  // never above what its operator set
    CHECK(rig.limit_mw(2) == 700'000);  // not managed
    CHECK(limits.limit_w(StandIn::uuid(0)) == 250);
    (void)limits.manage(StandIn::uuid(0));  // must not take 250 W for the earlier limit
    CHECK_THROWS_WITH((NvmlLimits{StandIn::nvml(), rig.journal()}), ContainsSubstring("another governor"));
    CHECK(rig.limit_mw(0) == 250'000);
  }
  CHECK(rig.limit_mw(0) == 700'000);
  CHECK(rig.limit_mw(1) == 480'000);
  CHECK(rig.board().unjournalled_sets == 0);
  CHECK_FALSE(fs::exists(rig.journal()));
}

TEST_CASE("limits come back on std::exit, and after a crash at the next start") {
  const StandIn rig;
  rig.gpu(1).limit_mw = 480'000;
  lower_and_end(rig, [] { std::exit(0); });
  CHECK(rig.board().sets == 6);
  CHECK(rig.limit_mw(0) == 700'000);
  CHECK_FALSE(fs::exists(rig.journal()));

  for (int crashes = 0; crashes < 2; ++crashes) {
    lower_and_end(rig, crash);
    REQUIRE(rig.limit_mw(1) == 300'000);
  }
  const NvmlLimits next{StandIn::nvml(), rig.journal()};
  CHECK(rig.limit_mw(0) == 700'000);
  CHECK(rig.limit_mw(1) == 480'000);
  CHECK_FALSE(fs::exists(rig.journal()));
}

TEST_CASE("a forked child leaves its parent's limits alone") {
  const StandIn rig;
  NvmlLimits limits{StandIn::nvml(), rig.journal()};
  (void)limits.manage(StandIn::uuid(0));
  limits.apply(with_limits({250}));
  const pid_t child = fork();
  if (child == 0) {
    try {
      limits.apply(with_limits({300}));
    } catch (const InvalidArgument&) {
      std::exit(0);
    }
    _exit(1);
  }
  REQUIRE(waitpid(child, nullptr, 0) == child);
  CHECK(rig.limit_mw(0) == 250'000);
  CHECK(fs::exists(rig.journal()));
}

TEST_CASE("a limit that cannot be restored stays in the journal until it can") {
  const StandIn rig;
  lower_and_end(rig, crash);
  rig.gpu(0).set_code = 4;
  check_nvml_failure([&] { NvmlLimits{StandIn::nvml(), rig.journal()}; }, NvmlError::Cause::no_permission,
                     StandIn::uuid(0));
  CHECK(rig.limit_mw(1) == 700'000);

  rig.gpu(0).set_code = 0;
  rig.gpu(0).code = 15;
  CHECK(NvmlLimits{StandIn::nvml(), rig.journal()}.unrestored() == std::vector{StandIn::uuid(0)});
  CHECK(rig.limit_mw(0) == 250'000);
  rig.gpu(0).code = 0;
  CHECK(NvmlLimits{StandIn::nvml(), rig.journal()}.unrestored().empty());
  CHECK(rig.limit_mw(0) == 700'000);
}

TEST_CASE("without permission, support or a writable journal, no limit changes") {
  const StandIn rig;
  CHECK_THROWS_AS((NvmlLimits{StandIn::nvml(), rig.scratch().path("no/folder")}), FileError);
  CHECK_THROWS_WITH((NvmlLimits{StandIn::nvml(), rig.scratch().path("")}),
                    ContainsSubstring("not a regular file"));
  NvmlLimits limits{StandIn::nvml(), rig.journal()};
  rig.gpu(0).set_code = 4;
  rig.gpu(1).set_code = 3;
  check_nvml_failure([&] { (void)limits.manage(StandIn::uuid(0)); }, NvmlError::Cause::no_permission,
                     "no permission");
  check_nvml_failure([&] { (void)limits.manage(StandIn::uuid(1)); }, NvmlError::Cause::unsupported,
                     "not supported");
  CHECK_FALSE(fs::exists(rig.journal()));

  fs::create_directory(rig.journal());
  CHECK_THROWS_AS(limits.manage(StandIn::uuid(2)), FileError);
  limits.apply(with_limits({250, 250, 250}));
  CHECK(rig.board().sets == 2);
  CHECK(rig.limit_mw(2) == 700'000);
}

TEST_CASE("limits are lowered before any is raised, and none is raised after a refusal") {
  const StandIn rig;
  NvmlLimits limits{StandIn::nvml(), rig.journal()};
  for (std::size_t k = 0; k < 3; ++k) (void)limits.manage(StandIn::uuid(k));
  limits.apply(with_limits({200, 700, 400}));
  rig.board().highest_total_mw = 0;
  limits.apply(with_limits({700, 200, 400}));
  CHECK(rig.board().highest_total_mw == 1'300'000);

  rig.gpu(0).set_code = 4;
  CHECK_THROWS_AS(limits.apply(with_limits({200, 700, 300})), NvmlError);
  CHECK(rig.limit_mw(1) == 200'000);
  CHECK(rig.limit_mw(2) == 300'000);
  rig.gpu(0).set_code = 0;
}

TEST_CASE("a file that is no whole journal is refused and kept") {
  const StandIn rig;
  for (const char* text :
       {"my notes\n", "checkmat power limits 2\nend\n", "checkmat power limits 1\nGPU-stand-in-0 2",
        "checkmat power limits 1\nGPU-stand-in-0 high\nend\n"}) {
    const std::string path = rig.scratch().file(text, "limits");
    CHECK_THROWS_AS((NvmlLimits{StandIn::nvml(), path}), FileError);
    CHECK(content_of(path) == text);
  }
  CHECK(rig.board().sets == 0);
}

TEST_CASE("a stored journal of version 1 is restored") {
  const StandIn rig;
  const NvmlLimits limits{StandIn::nvml(),
                          rig.scratch().file(content_of(stored_path("power-limits-1/journal")), "limits")};
  CHECK(rig.limit_mw(0) == 650'000);
  CHECK(rig.limit_mw(1) == 425'500);
}

TEST_CASE("a runner brings the limits under the cap, and paces round a GPU that refuses its limit") {
  const StandIn rig;
  const auto limits = std::make_shared<NvmlLimits>(StandIn::nvml(), rig.journal());
  PowerRunner runner{{limits->manage(StandIn::uuid(0)), limits->manage(StandIn::uuid(1))},
                     std::make_shared<NvmlSensor>(StandIn::nvml()),
                     limits,
                     {.cap_w = 1200, .stale_after_s = 0}};
  rig.gpu(0).set_code = 4;
  CHECK_THROWS_AS(runner.step(), NvmlError);
  CHECK(rig.limit_mw(1) <= 600'000);
  CHECK_THROWS_AS(runner.step(), NvmlError);
  const Decision decision = runner.step();
  CHECK(decision.devices.at(0).stuck);
  CHECK(decision.devices.at(0).limit_w == 700);
  CHECK(decision.power_bound_w <= 1200);

  rig.gpu(0).set_code = 0;
  for (int step = 0; step < 8; ++step) (void)runner.step();
  CHECK_FALSE(runner.decision().devices.at(0).stuck);
  CHECK(rig.limit_mw(0) < 700'000);
}

TEST_CASE("a GPU that is removed from a runner gets its limit back at once") {
  const StandIn rig;
  const auto limits = std::make_shared<NvmlLimits>(StandIn::nvml(), rig.journal());
  PowerRunner runner{{limits->manage(StandIn::uuid(0)), limits->manage(StandIn::uuid(1))},
                     std::make_shared<NvmlSensor>(StandIn::nvml()),
                     limits,
                     {.cap_w = 900}};
  (void)runner.step();
  REQUIRE(rig.limit_mw(0) < 700'000);
  runner.remove_device(StandIn::uuid(0));
  CHECK(rig.limit_mw(0) == 700'000);
  CHECK(rig.limit_mw(1) < 700'000);
  CHECK(content_of(rig.journal()) == "checkmat power limits 1\nGPU-stand-in-1 700000\nend\n");
}

}  // namespace
}  // namespace checkmat::test
