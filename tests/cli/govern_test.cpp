#include <algorithm>
#include <string>

#include "program.hpp"

namespace checkmat::test {
namespace {

std::string small_trace(const Scratch& scratch, const std::string& name = "trace.csv") {
  std::string text = "time_s,load\n";
  for (int second = 0; second < 60; ++second)
    text += std::to_string(second) + ',' + std::to_string(100 + second * 37 % 50) + '\n';
  return scratch.file(text, name);
}

nlohmann::json governed(const Arguments& arguments) {
  const Run result = run(joined({"govern", "--json"}, arguments));
  INFO(result.err);
  REQUIRE(result.exit_code == 0);
  return result.json();
}

TEST_CASE("govern compares every policy, and says that it is simulated") {
  const Scratch scratch;
  const std::string trace = small_trace(scratch, "a \"quoted\"\nname.csv");
  const nlohmann::json all = governed({"--trace", trace, "--devices", "8"});
  CHECK(all["simulated"] == true);
  CHECK(all["trace"] == trace);
  CHECK(all["policy"] == "mpc");
  CHECK(all["assumed"]["idle_w"] == 40);
  REQUIRE(all["comparison"].size() == 5);
  for (const char* key : {"energy_j", "deadline_miss_fraction", "peak_power_w", "relative_hazard"})
    CHECK(all[key].get<double>() == all["comparison"][0][key].get<double>());
  CHECK(all["energy_saving"].get<double>() > 0.2);

  const nlohmann::json none =
      governed({"--trace", trace, "--devices=2", "--policy", "none", "--utilisation", "25%"});
  CHECK(none["energy_j"].get<double>() == Catch::Approx(2 * (65 * 40 + 60 * 0.25 * 113.408)));

  const Run text = run({"govern", "--trace", trace, "--devices", "2", "--policy", "static"});
  for (const char* words :
       {"Simulated: 2 devices", "Assumed: idle 40 W", "\nstatic ", "\nnone ", "foresight"})
    CHECK_THAT(text.out, Catch::Matchers::ContainsSubstring(words));
}

TEST_CASE("govern writes the time series of a part of the trace, under a cap that changes") {
  const Scratch scratch;
  const std::string series = scratch.path("series.csv");
  const nlohmann::json result =
      governed({"--trace", small_trace(scratch), "--devices", "2", "--policy", "mpc", "--from", "10", "--to",
                "40", "--cap", "150", "--cap-step", "20:100", "-o", series, "--curve",
                scratch.file("power_w,throughput\n60,1\n90,2\n200,3\n", "curve.csv")});
  CHECK(result["seconds"] == 30);
  CHECK(result["peak_power_w"].get<double>() <= 150);
  CHECK(result["steps_over_cap"] == 0);
  const std::string text = content_of(series);
  CHECK(text.starts_with(
      "policy,time_s,load,capacity,served,backlog,late,power_w,cap_w,awake,temperature_c\n"));
  CHECK(std::ranges::count(text, '\n') == 1 + 2 * 35);
}

TEST_CASE("govern names what is wrong with its input") {
  const Scratch scratch;
  const Arguments good{"govern", "--trace", small_trace(scratch)};
  check_refused({"govern"}, "--trace: is required");
  check_refused({"govern", "--trace", scratch.path("none.csv")}, "none.csv: cannot open");
  check_refused({"govern", "--trace", scratch.file("time_s,load\n0,1\n1,x\n")}, ":3: the load 'x'");
  check_refused({"govern", "--trace", scratch.file("time_s,load\n0,0\n")}, "zero throughout");
  check_refused(joined(good, {"--policy", "best"}), "mpc|mpc-no-reliability|pi|static|none");
  check_refused(joined(good, {"--devices", "1000000000"}), "--devices");
  check_refused(joined(good, {"--utilization", "50"}), "--utilisation");
  check_refused(joined(good, {"--from", "60"}), "--from");
  check_refused(joined(good, {"--cap-step", "99:100"}), "--cap-step");
  check_refused(joined(good, {"--gpu", "v100"}), "needs --curve");
  check_refused(joined(good, {"-o", scratch.path("no/folder.csv")}), "folder.csv");
  check_refused(joined(good, {"--fast"}), "--fast");
  check_refused(joined(good, {"--cap-step", "5:900", "--cap-step", "9:800"}), "only once");
  check_refused(joined(good, {"--idle", "60"}), "--idle: cannot be more than the curve's least power, 42");
  check_refused(joined(good, {"--parked", "41"}), "--parked: cannot be more than the idle power, 40 W");
}

TEST_CASE("govern lowers its defaults for a device that draws less, and keeps its inputs") {
  const Scratch scratch;
  const std::string trace = small_trace(scratch);
  const std::string curve = scratch.file("power_w,throughput\n8,1\n20,2\n", "curve.csv");
  const Arguments small{"--trace", trace, "--curve", curve, "--devices", "2", "--policy", "static"};
  const nlohmann::json assumed = governed(small)["assumed"];
  CHECK((assumed["idle_w"] == 8 && assumed["parked_w"] == 8));
  CHECK(governed(joined(small, {"--idle", "5", "--parked", "1"}))["assumed"]["parked_w"] == 1);

  for (const std::string& input : {trace, curve}) {
    const std::string before = content_of(input);
    check_refused(joined(joined({"govern"}, small), {"-o", input}), "would overwrite the input");
    CHECK(content_of(input) == before);
  }
  check_refused(joined(joined({"govern"}, small), {"-o", ""}), "-o: is empty");
}

}  // namespace
}  // namespace checkmat::test
