#include <algorithm>
#include <iomanip>
#include <iostream>
#include <memory>
#include <numeric>
#include <sstream>
#include <utility>
#include <vector>

#include "cli/console.hpp"
#include "io/atomic_file.hpp"
#include "request.hpp"

namespace checkmat::cli {
namespace {

using PolicyRun = std::pair<PowerPolicy, SimulationReport>;

constexpr const char* series_header =
    "policy,time_s,load,capacity,served,backlog,late,power_w,cap_w,awake,temperature_c\n";

std::string series_row(PowerPolicy policy, const SimulatedStep& step) {
  std::ostringstream row;
  row << std::setprecision(10) << to_string(policy) << ',' << step.time_s << ',' << step.load << ','
      << step.capacity << ',' << step.served << ',' << step.backlog << ',' << step.late << ',' << step.power_w
      << ',';
  if (step.cap_w) row << *step.cap_w;
  row << ',' << step.awake << ',' << step.temperature_c << '\n';
  return row.str();
}

/// The one that was asked for comes first, and `none` last.
std::vector<PolicyRun> run_policies(const GovernRequest& request, Console& console) {
  const auto series = request.output ? std::make_unique<detail::AtomicFile>(*request.output) : nullptr;
  if (series) series->write(series_header);
  std::vector<PolicyRun> runs;
  for (const PowerPolicy policy : all_policies) {
    if (request.policy && policy != *request.policy && policy != PowerPolicy::none) continue;
    const std::string name{to_string(policy)};
    console.status(name + ": preparing");
    runs.emplace_back(policy, simulate(request.scenario, policy, [&](const SimulatedStep& step) {
                        if (series) series->write(series_row(policy, step));
                        if (console.status_is_due())
                          console.status(name + ": " + std::to_string(step.time_s) + " of " +
                                         std::to_string(request.scenario.load.size()) + " s");
                      }));
  }
  if (series) series->commit();
  return runs;
}

double ratio_of(double value, double base) { return base > 0 ? value / base : 1; }

Json policy_figures(const PolicyRun& run, double none_j, double foresight_j) {
  const auto& [policy, result] = run;
  return {{"policy", to_string(policy)},
          {"energy_j", result.energy_j},
          {"energy_saving", 1 - ratio_of(result.energy_j, none_j)},
          {"energy_over_foresight", ratio_of(result.energy_j, foresight_j) - 1},
          {"deadline_miss_fraction", result.deadline_miss_fraction},
          {"peak_power_w", result.peak_power_w},
          {"steps_over_cap", result.steps_over_cap},
          {"relative_hazard", result.relative_hazard},
          {"thermal_hazard", result.thermal_hazard},
          {"cycling_hazard", result.cycling_hazard},
          {"switching_hazard", result.switching_hazard},
          {"state_switches", result.state_switches},
          {"setting", result.setting.empty() ? Json{} : Json(result.setting)}};
}

Json scenario_figures(const GovernRequest& request) {
  const ClusterScenario& scenario = request.scenario;
  const double work = std::accumulate(scenario.load.begin(), scenario.load.end(), 0.0);
  const WearModel& wear = scenario.governor.wear;
  return {{"simulated", true},
          {"trace", request.trace},
          {"curve", request.curve},
          {"devices", scenario.devices},
          {"seconds", scenario.load.size()},
          {"utilisation", work / static_cast<double>(scenario.load.size())},
          {"deadline_s", scenario.governor.deadline_s},
          {"cap_w", scenario.governor.cap_w ? Json(*scenario.governor.cap_w) : Json{}},
          {"assumed",
           {{"idle_w", scenario.idle_w},
            {"parked_w", scenario.parked_w},
            {"wake_s", scenario.wake_s},
            {"ambient_c", scenario.thermal.ambient_c},
            {"resistance_k_per_w", scenario.thermal.resistance_k_per_w},
            {"time_constant_s", scenario.thermal.time_constant_s},
            {"activation_energy_ev", wear.activation_energy_ev},
            {"reference_c", wear.reference_c},
            {"cycle_wear_s", wear.cycle_wear_s},
            {"cycle_range_k", wear.cycle_range_k},
            {"switch_wear_s", wear.switch_wear_s},
            {"park_wear_s", wear.park_wear_s}}}};
}

void print_comparison(const Json& summary) {
  const auto real = [](const Json& object, const char* key) { return object.at(key).get<double>(); };
  const Json& assumed = summary.at("assumed");
  std::cout << "Simulated: " << summary.at("devices") << " devices ("
            << summary.at("curve").get<std::string>() << "), " << summary.at("seconds") << " s at "
            << std::setprecision(3) << 100 * real(summary, "utilisation") << "% utilisation, deadline "
            << std::setprecision(6) << real(summary, "deadline_s") << " s\nAssumed: idle "
            << real(assumed, "idle_w") << " W, parked " << real(assumed, "parked_w") << " W, "
            << real(assumed, "wake_s") << " s to wake, and the thermal and wear models\n\n"
            << "policy              energy MJ   saved  over foresight    late    peak W  s over cap  hazard  "
               "switches\n"
            << std::fixed;
  const auto cell = [](int width, int digits, double value, const char* unit = "") {
    std::cout << std::setw(width) << std::setprecision(digits) << value << unit;
  };
  for (const Json& row : summary.at("comparison")) {
    std::cout << std::left << std::setw(18) << row.at("policy").get<std::string>() << std::right;
    cell(11, 4, real(row, "energy_j") / 1e6);
    cell(7, 1, 100 * real(row, "energy_saving"), "%");
    cell(15, 1, 100 * real(row, "energy_over_foresight"), "%");
    cell(7, 2, 100 * real(row, "deadline_miss_fraction"), "%");
    cell(10, 0, real(row, "peak_power_w"));
    cell(12, 0, real(row, "steps_over_cap"));
    cell(8, 3, real(row, "relative_hazard"));
    cell(10, 0, real(row, "state_switches"), "\n");
  }
  std::cout << "perfect foresight ";
  cell(11, 4, real(summary, "foresight_energy_j") / 1e6, "  (a lower bound, if nothing is late)\n");
  for (const Json& row : summary.at("comparison")) {
    if (row.at("setting").is_null()) continue;
    std::cout << row.at("policy").get<std::string>()
              << ", tuned on this trace: " << row.at("setting").get<std::string>() << '\n';
  }
  if (!std::cout.flush()) throw Error{"cannot write to standard output"};
}

}  // namespace

int govern(Words words) {
  const std::optional<GovernRequest> request = govern_request(words);
  if (!request) return 0;
  Console console{request->json};
  const double foresight_j = foresight_energy_j(request->scenario);
  const std::vector<PolicyRun> runs = run_policies(*request, console);

  Json comparison = Json::array();
  for (const PolicyRun& run : runs)
    comparison.push_back(policy_figures(run, runs.back().second.energy_j, foresight_j));
  Json summary = scenario_figures(*request);
  summary.update(comparison.front());
  summary.update({{"foresight_energy_j", foresight_j}, {"comparison", comparison}});
  if (request->json) {
    console.result(summary);
  } else {
    console.status("");
    print_comparison(summary);
  }
  return 0;
}

}  // namespace checkmat::cli
