#include "request.hpp"

#include <algorithm>
#include <functional>
#include <iomanip>
#include <iostream>
#include <limits>
#include <numeric>
#include <sstream>
#include <vector>

#include <checkmat/power/files.hpp>

#include "cli/output_path.hpp"

namespace checkmat::cli {
namespace {

/// The options that apply only once the files have been read.
struct GovernInput {
  std::optional<std::string> curve;
  CurveName name;
  TableOptions table;
  double utilisation = 0.5;
  Size from_s = 0;
  std::optional<Size> to_s;
  std::optional<double> idle_w;
  std::optional<double> parked_w;
};

struct GovernOption {
  std::string name;
  const char* value;
  const char* help;
  std::function<void(const std::string& name, const std::string& text)> take;
};

PowerPolicy policy_named(const std::string& text) {
  for (const PowerPolicy policy : all_policies) {
    if (to_string(policy) == text) return policy;
  }
  throw InvalidArgument{"--policy",
                        "'" + text + "' is not available: choose mpc|mpc-no-reliability|pi|static|none"};
}

/// "0.5" or "50%".
double fraction(const std::string& name, std::string_view text, double low, double high) {
  if (!text.ends_with('%')) return bounded_number(name, text, low, high);
  return bounded_number(name, text.substr(0, text.size() - 1), 100 * low, 100 * high) / 100;
}

CapStep cap_step(const std::string& name, std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) throw InvalidArgument{name, "needs SECOND:WATTS"};
  return {bounded_number<Size>(name, text.substr(0, colon), 0, ClusterScenario::max_seconds),
          bounded_number(name, text.substr(colon + 1), 1.0, 1e12)};
}

std::vector<GovernOption> govern_options(GovernRequest& request, GovernInput& input) {
  using Text = const std::string&;
  ClusterScenario& s = request.scenario;
  const auto text = [](auto& target) { return [&target](Text, Text given) { target = given; }; };
  const auto number = [](auto& target, auto low, auto high) {
    return [&target, low, high](Text name, Text given) { target = bounded_number(name, given, low, high); };
  };
  const auto share = [](double& target, double low, double high) {
    return [&target, low, high](Text name, Text given) { target = fraction(name, given, low, high); };
  };
  constexpr Size longest = ClusterScenario::max_seconds;
  return {
      {"--trace", "FILE", "A CSV with the columns time_s and load", text(request.trace)},
      {"--devices", "N", "The devices of the cluster (64)",
       number(s.devices, Size{1}, ClusterScenario::max_devices)},
      {"--policy", "NAME", "Run only mpc, mpc-no-reliability, pi, static or none, beside none",
       [&request](Text, Text given) { request.policy = policy_named(given); }},
      {"--utilisation", "FRACTION", "The trace's mean load, over the cluster's top throughput (0.5)",
       share(input.utilisation, 0.001, 2)},
      {"--deadline", "SECONDS", "From the arrival of work to its completion (5)",
       number(s.governor.deadline_s, 0.1, 86'400.0)},
      {"--cap", "WATTS", "The power set point of the whole cluster (none)",
       number(s.governor.cap_w, 1.0, 1e12)},
      {"--from", "SECOND", "Start here, after scaling the whole trace (0)",
       number(input.from_s, Size{0}, longest)},
      {"--to", "SECOND", "Stop here (the end)", number(input.to_s, Size{1}, longest)},
      {"--curve", "FILE", "A CSV of power against throughput (an A100 at ten clocks)", text(input.curve)},
      {"--gpu", "NAME", "With --workload, one curve of a file that has several", text(input.name.gpu)},
      {"--workload", "NAME", "See --gpu", text(input.name.workload)},
      {"--idle", "WATTS", "A device's power with no work (40)", number(input.idle_w, 0.0, 1e6)},
      {"--parked", "WATTS", "Its power when parked (10)", number(input.parked_w, 0.0, 1e6)},
      {"--wake", "SECONDS", "Its time to wake (10)", number(s.wake_s, 0.0, 86'400.0)},
      {"--model-error", "FRACTION", "How optimistic the governor's first model is (0.1)",
       share(s.model_error, -0.5, 0.5)},
      {"--noise", "FRACTION", "The deviation of each sensor reading (0)", share(s.sensor_noise, 0, 0.5)},
      {"--delay", "STEPS", "Before a decision takes effect (0)", number(s.delay_steps, Size{0}, Size{60})},
      {"--lose-device", "SECOND", "When a device vanishes (never)",
       number(s.lose_device_at_s, Size{0}, longest)},
      {"--cap-step", "SECOND:WATTS", "Change the set point then",
       [&s](Text name, Text given) {
         if (s.cap_step) throw InvalidArgument{name, "can be given only once"};
         s.cap_step = cap_step(name, given);
       }},
      {"--seed", "N", "Of the model error and the noise (1)",
       number(s.seed, std::uint64_t{0}, std::numeric_limits<std::uint64_t>::max())},
      {"--decimal-mark", ".|,", "That of the files, if they leave it in doubt",
       [&input](Text name, Text given) {
         if (given != "." && given != ",") throw InvalidArgument{name, "must be . or ,"};
         input.table.decimal_mark = given[0];
       }},
      {"--output", "FILE", "Write each policy's time series here, as CSV; also -o", text(request.output)},
  };
}

void print_govern_help(const std::vector<GovernOption>& options) {
  std::cout << summary_of("govern") << "\nUsage: checkmat govern --trace FILE [OPTIONS]\n\nOptions:\n"
            << std::left;
  const auto line = [](const std::string& option, const char* help) {
    std::cout << "  " << std::setw(28) << option << help << '\n';
  };
  line("-h,--help", "Print this help message and exit");
  for (const GovernOption& option : options) line(option.name + ' ' + option.value, option.help);
  line("--json", "Print one JSON object on standard output");
  std::cout << "\nEvery figure is simulated. No GPU is read or changed.\n";
}

void take_option(Words& words, const std::vector<GovernOption>& options) {
  for (const GovernOption& option : options) {
    std::optional<std::string> text = words.value(option.name);
    if (!text && option.name == "--output") text = words.value("-o");
    if (!text && option.name == "--utilisation") text = words.value("--utilization");
    if (!text) continue;
    option.take(option.name, *text);
    return;
  }
  throw InvalidArgument{words.take(), "is not an option of govern; see checkmat govern --help"};
}

std::vector<double> scaled_load(const std::string& path, const GovernInput& input) {
  std::vector<double> load = read_load_trace(path, input.table);
  const double mean = std::accumulate(load.begin(), load.end(), 0.0) / static_cast<double>(load.size());
  if (mean <= 0)
    throw FileError{path, 0, "the load is zero throughout, so it cannot be scaled to a utilisation"};
  for (double& value : load) value = value / mean * input.utilisation;
  const Size to_s = std::min(input.to_s.value_or(std::ssize(load)), Size{std::ssize(load)});
  if (input.from_s >= to_s)
    throw InvalidArgument{"--from", "must be before the end, at " + std::to_string(to_s) + " s"};
  return {load.begin() + input.from_s, load.begin() + to_s};
}

/// The defaults give way to a device that draws less. What the user asked for is never replaced.
void set_resting_power(ClusterScenario& scenario, const GovernInput& input) {
  const auto within = [](const char* option, std::optional<double> given, double usual, double most,
                         const char* bound) {
    if (given.value_or(0) <= most) return given.value_or(std::min(usual, most));
    std::ostringstream cause;
    cause << "cannot be more than " << bound << ", " << most << " W";
    throw InvalidArgument{option, cause.str()};
  };
  const double least_w = std::ranges::min(scenario.curve, {}, &PowerState::power_w).power_w;
  scenario.idle_w = within("--idle", input.idle_w, scenario.idle_w, least_w, "the curve's least power");
  scenario.parked_w =
      within("--parked", input.parked_w, scenario.parked_w, scenario.idle_w, "the idle power");
}

}  // namespace

std::optional<GovernRequest> govern_request(Words words) {
  GovernRequest request;
  GovernInput input;
  const std::vector<GovernOption> options = govern_options(request, input);
  while (!words.empty()) {
    if (words.flag("-h") || words.flag("--help")) {
      print_govern_help(options);
      return {};
    }
    if (words.flag("--json")) {
      request.json = true;
    } else {
      take_option(words, options);
    }
  }
  ClusterScenario& scenario = request.scenario;
  if (request.trace.empty()) throw InvalidArgument{"--trace", "is required"};
  if (!input.curve && !(input.name.gpu + input.name.workload).empty())
    throw InvalidArgument{input.name.gpu.empty() ? "--workload" : "--gpu", "needs --curve"};
  scenario.governor.horizon_s = std::max(scenario.governor.horizon_s, 2 * scenario.wake_s);
  require_output(request.output, {request.trace, input.curve});

  scenario.load = scaled_load(request.trace, input);
  const std::string too_late =
      "must be within the " + std::to_string(scenario.load.size()) + " s that are run";
  if (scenario.lose_device_at_s >= std::ssize(scenario.load))
    throw InvalidArgument{"--lose-device", too_late};
  if (scenario.cap_step && scenario.cap_step->time_s >= std::ssize(scenario.load))
    throw InvalidArgument{"--cap-step", too_late};
  if (input.curve) {
    scenario.curve = read_power_curve(*input.curve, input.name, input.table);
    request.curve = *input.curve;
    for (const std::string& part : {input.name.gpu, input.name.workload})
      request.curve.append(part.empty() ? "" : " ").append(part);
  }
  set_resting_power(scenario, input);
  return request;
}

}  // namespace checkmat::cli
