#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <checkmat/power/governor.hpp>

#include "fixture.hpp"

namespace checkmat::test::c {
namespace {

constexpr std::array state_watts{200.0, 300.0, 450.0}, state_speeds{60.0, 80.0, 100.0},
    state_limits{210.0, 310.0, 460.0};
constexpr std::array device_ids{"a", "b", "c"};

checkmat_power_device three_states(const char* id) {
  auto device = defaults(checkmat_power_device_init);
  device.id = id;
  device.states = 3;
  device.power_w = state_watts.data();
  device.throughput = state_speeds.data();
  device.idle_w = 70;
  return device;
}

/// The same cluster under the C API and under the C++ class.
class Twins {
 public:
  Twins(const checkmat_governor_options* c_options, const GovernorOptions& options) : cxx{{}, options} {
    ok(checkmat_governor_create(c_options, c.anew()));
    for (const char* id : device_ids) {
      checkmat_power_device device = three_states(id);
      PowerDevice same{.id = id, .idle_w = 70};
      const bool detailed = *id != 'a';
      for (std::size_t k = 0; k < 3; ++k)
        same.states.push_back({state_watts.at(k), state_speeds.at(k), detailed ? state_limits.at(k) : 0});
      if (detailed) {
        device.limit_w = state_limits.data();
        same.parked_w = device.parked_w = 20;
        same.wake_s = device.wake_s = 2;
        same.thermal = {device.ambient_c = 30, device.resistance_k_per_w = 0.08, device.time_constant_s = 15};
      }
      ok(checkmat_governor_add_device(c, &device));
      cxx.add_device(same);
    }
  }

  /// With random readings, of which some are missing.
  void step(std::mt19937& random) {
    const auto maybe = [&](double& to, std::optional<double>& same, double most) {
      if (random() % 5 > 0) same = to = most * static_cast<double>(random() % 1000) / 1000;
    };
    auto seen = defaults(checkmat_observations_init);
    Observations same;
    std::vector<checkmat_device_observation> devices;
    for (const char* id : device_ids) {
      if (random() % 10 == 0) continue;
      auto& one = devices.emplace_back(defaults(checkmat_device_observation_init));
      DeviceObservation& twin = same.devices.emplace_back();
      twin.id = one.id = id;
      maybe(one.power_w, twin.power_w, 450);
      maybe(one.temperature_c, twin.temperature_c, 90);
      maybe(one.busy, twin.busy, 1);
      maybe(one.work_done, twin.work_done, 100);
      if (random() % 2 == 0) {
        twin.state = static_cast<int>(random() % 4) - 1;
        one.state = twin.state == parked_state ? CHECKMAT_STATE_PARKED : *twin.state;
      }
      twin.faults = one.faults = random() % 20 == 0 ? 1 : 0;
      twin.ecc_corrected = one.ecc_corrected = static_cast<Size>(random() % 3);
      twin.ecc_uncorrected = one.ecc_uncorrected = random() % 40 == 0 ? 1 : 0;
    }
    seen.devices = devices.data();
    seen.device_count = std::ssize(devices);
    maybe(seen.backlog, same.backlog, 300);
    maybe(seen.arrived, same.arrived, 200);
    maybe(seen.elapsed_s, same.elapsed_s, 3);

    auto made = sized<checkmat_decision>();
    ok(checkmat_governor_step(c, &seen, &made));
    compare(made, cxx.step(same));
  }

  Controller c;
  Governor cxx;

 private:
  void compare(const checkmat_decision& made, const Decision& same) const {
    CHECK(checkmat_basis_name(made.basis) == to_string(same.basis));
    CHECK(std::array{made.speed_index, made.power_index, made.reliability_index, made.objective, made.load,
                     made.capacity, made.power_w, made.power_bound_w, made.relative_hazard} ==
          std::array{same.indices.speed, same.indices.power, same.indices.reliability, same.objective,
                     same.load, same.capacity, same.power_w, same.power_bound_w, same.relative_hazard});
    auto one = sized<checkmat_device_decision>();
    Size index = 0;
    for (const DeviceDecision& twin : same.devices) {
      ok(checkmat_governor_get_decision(c, index++, &one));
      CHECK((one.id == twin.id && one.state == (twin.parked() ? CHECKMAT_STATE_PARKED : twin.state)));
      CHECK(std::array{one.limit_w, one.share, one.duty} == std::array{twin.limit_w, twin.share, twin.duty});
      CHECK(std::array{one.waking == 1, one.quarantined == 1, one.stale == 1, one.stuck == 1} ==
            std::array{twin.waking, twin.quarantined, twin.stale, twin.stuck});
    }
    refused(checkmat_governor_get_decision(c, index, &one), "index");
  }
};

}  // namespace

TEST_CASE("the governor decides through the C API as it does in C++") {
  const checkmat_governor_options c_options{sizeof(c_options),
                                            900,
                                            4,
                                            0.5,
                                            30,
                                            1,
                                            1,
                                            10,
                                            6,
                                            0.05,
                                            0.04,
                                            0.2,
                                            2,
                                            1.5,
                                            40,
                                            20,
                                            0.6,
                                            55,
                                            50,
                                            25,
                                            3,
                                            1.25,
                                            12};
  const GovernorOptions options{.cap_w = 900,
                                .deadline_s = 4,
                                .period_s = 0.5,
                                .horizon_s = 30,
                                .pacing = true,
                                .standby_load = 10,
                                .sharpness = 6,
                                .energy_tolerance = 0.05,
                                .hazard_tolerance = 0.04,
                                .wear = {0.6, 55, 50, 25, 3, 1.25, 12},
                                .model_uncertainty = 0.2,
                                .stale_after_s = 2,
                                .tolerated_faults = 1.5,
                                .fault_memory_s = 40,
                                .max_evaluations = 20};
  const bool by_default = GENERATE(true, false);
  Twins twins{by_default ? nullptr : &c_options, by_default ? GovernorOptions{} : options};
  std::mt19937 random{4};
  for (const double cap_w : {700.0, 100.0, std::numeric_limits<double>::infinity()}) {
    for (int step = 0; step < 20; ++step) twins.step(random);
    ok(checkmat_governor_set_cap(twins.c, cap_w));
    twins.cxx.set_cap(std::isinf(cap_w) ? std::nullopt : std::optional{cap_w});
  }
  twins.step(random);

  auto model = sized<checkmat_power_device>();
  ok(checkmat_governor_get_model(twins.c, "b", &model));
  const PowerDevice same = twins.cxx.model("b");
  REQUIRE((model.id == same.id && model.states == 3 && same.thermal));
  CHECK(std::array{model.power_w[2], model.throughput[1], model.limit_w[0], model.idle_w, model.parked_w,
                   model.resistance_k_per_w} == std::array{same.states[2].power_w, same.states[1].throughput,
                                                           210.0, same.idle_w, *same.parked_w,
                                                           same.thermal->resistance_k_per_w});
}

TEST_CASE("the governor reads a later release's observations, and refuses bad ones by name") {
  Twins twins{nullptr, {}};
  struct Later {
    checkmat_device_observation known;
    double added;
  };
  std::array<Later, 2> devices{};
  for (std::size_t k = 0; k < devices.size(); ++k) {
    ok(checkmat_device_observation_init(&devices.at(k).known, sizeof(Later)));
    devices.at(k).known.id = device_ids.at(k + 1);
  }
  auto seen = defaults(checkmat_observations_init);
  auto made = sized<checkmat_decision>();
  seen.device_count = 2;
  refused(checkmat_governor_step(twins.c, &seen, &made), "devices");
  seen.devices = &devices[0].known;
  ok(checkmat_governor_step(twins.c, &seen, &made));
  auto one = sized<checkmat_device_decision>();
  ok(checkmat_governor_get_decision(twins.c, 1, &one));
  CHECK((std::string{one.id} == "c" && one.state == 2 && one.limit_w == 460));  // endless work, and no cap

  devices[1].known.size = 0;
  refused(checkmat_governor_step(twins.c, &seen, &made), "devices");
  CHECK(made.basis == CHECKMAT_BASIS_NONE);
  seen.device_count = 1;
  ok(checkmat_governor_remove_device(twins.c, "b"));
  refused(checkmat_governor_step(twins.c, &seen, &made), "id");
  refused(checkmat_governor_remove_device(twins.c, nullptr), "id");
  refused(checkmat_governor_set_cap(twins.c, std::nan("")), "cap_w");
  refused(checkmat_governor_set_cap(twins.c, -1), "cap_w");
  checkmat_power_device device = three_states("d");
  device.throughput = nullptr;
  refused(checkmat_governor_add_device(twins.c, &device), "throughput");
  device.states = 33;
  refused(checkmat_governor_add_device(twins.c, &device), "states");
}

}  // namespace checkmat::test::c
