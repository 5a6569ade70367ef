#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/power/governor.hpp>

#include "handle.hpp"
#include "structs.hpp"

namespace checkmat::c_api {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

struct GovernorBody {
  using Opaque = checkmat_governor;
  static constexpr const char* type_name = "checkmat_governor";

  Governor governor;
  Decision latest{};
  // What the latest model points to.
  std::string model_id{};
  std::array<double, PowerDevice::max_states> power_w{}, throughput{}, limit_w{};
};

GovernorBody& governor_of(const checkmat_governor* governor) {
  return *open<GovernorBody>("governor", governor);
}

/// Calls each(c, cxx) for the members that have one type and meaning in both languages.
void for_plain_options(checkmat_governor_options& c, GovernorOptions& cxx,
                       std::invocable<double&, double&> auto each) {
  each(c.deadline_s, cxx.deadline_s);
  each(c.period_s, cxx.period_s);
  each(c.horizon_s, cxx.horizon_s);
  each(c.standby_load, cxx.standby_load);
  each(c.sharpness, cxx.sharpness);
  each(c.energy_tolerance, cxx.energy_tolerance);
  each(c.hazard_tolerance, cxx.hazard_tolerance);
  each(c.model_uncertainty, cxx.model_uncertainty);
  each(c.stale_after_s, cxx.stale_after_s);
  each(c.tolerated_faults, cxx.tolerated_faults);
  each(c.fault_memory_s, cxx.fault_memory_s);
  each(c.max_evaluations, cxx.max_evaluations);
  each(c.activation_energy_ev, cxx.wear.activation_energy_ev);
  each(c.reference_c, cxx.wear.reference_c);
  each(c.cycle_wear_s, cxx.wear.cycle_wear_s);
  each(c.cycle_range_k, cxx.wear.cycle_range_k);
  each(c.cycle_exponent, cxx.wear.cycle_exponent);
  each(c.switch_wear_s, cxx.wear.switch_wear_s);
  each(c.park_wear_s, cxx.wear.park_wear_s);
}

std::optional<double> if_bounded(double value) {
  return value == unbounded ? std::nullopt : std::optional{value};
}

checkmat_governor_options governor_defaults() {
  GovernorOptions cxx;
  checkmat_governor_options c{};
  c.cap_w = unbounded;
  c.pacing = cxx.pacing ? 1 : 0;
  c.reliability = cxx.reliability ? 1 : 0;
  for_plain_options(c, cxx, [](auto& to, auto from) { to = from; });
  return c;
}

GovernorOptions governor_options(checkmat_governor_options c) {
  GovernorOptions cxx{
      .cap_w = if_bounded(c.cap_w), .pacing = c.pacing != 0, .reliability = c.reliability != 0};
  for_plain_options(c, cxx, [](auto from, auto& to) { to = from; });
  return cxx;
}

checkmat_power_device power_device_defaults() {
  checkmat_power_device device{};
  device.parked_w = CHECKMAT_DEFAULT;
  return device;
}

PowerDevice power_device(const checkmat_power_device& given) {
  PowerDevice device{.id = required("id", given.id),
                     .idle_w = given.idle_w,
                     .parked_w = unless_default(given.parked_w),
                     .wake_s = given.wake_s};
  within("states", given.states, 1, PowerDevice::max_states);
  for (Size k = 0; k < given.states; ++k) {
    device.states.push_back({required("power_w", given.power_w)[k],
                             required("throughput", given.throughput)[k],
                             given.limit_w ? given.limit_w[k] : 0});
  }
  if (given.ambient_c != 0 || given.resistance_k_per_w != 0 || given.time_constant_s != 0)
    device.thermal = {given.ambient_c, given.resistance_k_per_w, given.time_constant_s};
  return device;
}

checkmat_device_observation observation_defaults() {
  checkmat_device_observation seen{};
  seen.power_w = seen.temperature_c = seen.busy = seen.work_done = std::numeric_limits<double>::quiet_NaN();
  seen.state = CHECKMAT_DEFAULT;
  return seen;
}

DeviceObservation device_observation(const checkmat_device_observation& seen) {
  const auto reading = [](double value) { return std::isnan(value) ? std::nullopt : std::optional{value}; };
  return {.id = required("id", seen.id),
          .power_w = reading(seen.power_w),
          .temperature_c = reading(seen.temperature_c),
          .busy = reading(seen.busy),
          .work_done = reading(seen.work_done),
          .state = seen.state == CHECKMAT_STATE_PARKED ? parked_state : unless_default(seen.state),
          .faults = seen.faults,
          .ecc_corrected = seen.ecc_corrected,
          .ecc_uncorrected = seen.ecc_uncorrected};
}

constexpr checkmat_observations cluster_defaults{0,         nullptr,          0,
                                                 unbounded, CHECKMAT_DEFAULT, CHECKMAT_DEFAULT};

Observations cluster_observations(const checkmat_observations& given) {
  Observations all{.backlog = if_bounded(given.backlog),
                   .arrived = unless_default(given.arrived),
                   .elapsed_s = unless_default(given.elapsed_s)};
  within("device_count", given.device_count, 0, Governor::max_devices);
  // The elements are as far apart as they were in the caller's release.
  const auto* next = reinterpret_cast<const std::byte*>(given.devices);
  for (Size k = 0; k < given.device_count; ++k, next += given.devices->size) {
    const auto* element = reinterpret_cast<const checkmat_device_observation*>(required("devices", next));
    if (element->size != given.devices->size)
      throw InvalidArgument{"devices", "element " + std::to_string(k) + " has another size than the first"};
    all.devices.push_back(device_observation(read("devices", element, observation_defaults())));
  }
  return all;
}

}  // namespace

extern "C" {

checkmat_error checkmat_governor_options_init(checkmat_governor_options* options, size_t size) {
  return initialise(options, size, governor_defaults());
}

checkmat_error checkmat_power_device_init(checkmat_power_device* device, size_t size) {
  return initialise(device, size, power_device_defaults(), "device");
}

checkmat_error checkmat_device_observation_init(checkmat_device_observation* observation, size_t size) {
  return initialise(observation, size, observation_defaults(), "observation");
}

checkmat_error checkmat_observations_init(checkmat_observations* observations, size_t size) {
  return initialise(observations, size, cluster_defaults, "observations");
}

const char* checkmat_basis_name(checkmat_basis basis) { return name_of<DecisionBasis>(basis); }

checkmat_error checkmat_governor_create(const checkmat_governor_options* options,
                                        checkmat_governor** governor) {
  return create<GovernorBody>("governor", governor, [&] {
    const GovernorOptions chosen = governor_options(read("options", options, governor_defaults()));
    return std::make_shared<GovernorBody>(GovernorBody{Governor{{}, chosen}});
  });
}

checkmat_error checkmat_governor_destroy(checkmat_governor* governor) {
  return destroy<GovernorBody>("governor", governor);
}

checkmat_error checkmat_governor_set_cap(checkmat_governor* governor, double cap_w) {
  return guarded([&] { governor_of(governor).governor.set_cap(if_bounded(cap_w)); });
}

checkmat_error checkmat_governor_add_device(checkmat_governor* governor,
                                            const checkmat_power_device* device) {
  return guarded([&] {
    governor_of(governor).governor.add_device(
        power_device(read("device", required("device", device), power_device_defaults())));
  });
}

checkmat_error checkmat_governor_remove_device(checkmat_governor* governor, const char* id) {
  return guarded([&] { governor_of(governor).governor.remove_device(required("id", id)); });
}

checkmat_error checkmat_governor_get_model(checkmat_governor* governor, const char* id,
                                           checkmat_power_device* device) {
  return answer("device", device, [&] {
    GovernorBody& body = governor_of(governor);
    const PowerDevice model = body.governor.model(required("id", id));
    body.model_id = model.id;
    for (std::size_t k = 0; k < model.states.size(); ++k) {
      body.power_w.at(k) = model.states[k].power_w;
      body.throughput.at(k) = model.states[k].throughput;
      body.limit_w.at(k) = model.states[k].limit_w;
    }
    const ThermalModel thermal = model.thermal.value_or(ThermalModel{0, 0, 0});
    return checkmat_power_device{.size = 0,
                                 .id = body.model_id.c_str(),
                                 .states = std::ssize(model.states),
                                 .power_w = body.power_w.data(),
                                 .throughput = body.throughput.data(),
                                 .limit_w = body.limit_w.data(),
                                 .idle_w = model.idle_w,
                                 .parked_w = model.parked_w.value_or(CHECKMAT_DEFAULT),
                                 .wake_s = model.wake_s,
                                 .ambient_c = thermal.ambient_c,
                                 .resistance_k_per_w = thermal.resistance_k_per_w,
                                 .time_constant_s = thermal.time_constant_s};
  });
}

checkmat_error checkmat_governor_step(checkmat_governor* governor, const checkmat_observations* observations,
                                      checkmat_decision* decision) {
  return answer("decision", decision, [&] {
    GovernorBody& body = governor_of(governor);
    const auto given = read("observations", required("observations", observations), cluster_defaults);
    const Decision& made = body.latest = body.governor.step(cluster_observations(given));
    return checkmat_decision{.size = 0,
                             .basis = code_of(made.basis),
                             .reserved = 0,
                             .speed_index = made.indices.speed,
                             .power_index = made.indices.power,
                             .reliability_index = made.indices.reliability,
                             .objective = made.objective,
                             .load = made.load,
                             .capacity = made.capacity,
                             .power_w = made.power_w,
                             .power_bound_w = made.power_bound_w,
                             .relative_hazard = made.relative_hazard};
  });
}

checkmat_error checkmat_governor_get_decision(const checkmat_governor* governor, int64_t index,
                                              checkmat_device_decision* decision) {
  return answer("decision", decision, [&] {
    const std::vector<DeviceDecision>& all = governor_of(governor).latest.devices;
    if (index < 0 || index >= std::ssize(all)) {
      throw InvalidArgument{"index", "is " + std::to_string(index) + ", and the latest step had " +
                                         std::to_string(all.size()) + " devices"};
    }
    const DeviceDecision& made = all[static_cast<std::size_t>(index)];
    return checkmat_device_decision{.size = 0,
                                    .id = made.id.c_str(),
                                    .state = made.parked() ? CHECKMAT_STATE_PARKED : made.state,
                                    .waking = made.waking ? 1 : 0,
                                    .quarantined = made.quarantined ? 1 : 0,
                                    .stale = made.stale ? 1 : 0,
                                    .stuck = made.stuck ? 1 : 0,
                                    .unresponsive = made.unresponsive ? 1 : 0,
                                    .limit_w = made.limit_w,
                                    .share = made.share,
                                    .duty = made.duty};
  });
}

}  // extern "C"
}  // namespace checkmat::c_api
