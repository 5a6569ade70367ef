#include <chrono>
#include <thread>

#include <checkmat/checkmat.hpp>

#include "stand_in.hpp"

namespace checkmat::test {
namespace {

std::vector<DeviceObservation> sensed(NvmlSensor& sensor) {
  std::vector<DeviceObservation> devices{{StandIn::uuid(0)}, {StandIn::uuid(1)}, {StandIn::uuid(2)}};
  sensor.read(devices);
  return devices;
}

TEST_CASE("a missing library, another library and a driver that is not loaded are each named") {
  const StandIn rig;
  check_nvml_failure([&] { Nvml{rig.scratch().path("libnone.so")}; }, NvmlError::Cause::no_driver,
                     "libnone.so");
  check_nvml_failure([] { Nvml{"libm.so.6"}; }, NvmlError::Cause::no_driver, "is not NVML");
  rig.board().init_code = 9;
  check_nvml_failure(StandIn::nvml, NvmlError::Cause::no_driver, "driver is not loaded");
  rig.board().init_code = 18;
  check_nvml_failure(StandIn::nvml, NvmlError::Cause::no_driver, "different versions");
  rig.board().init_code = 4;
  check_nvml_failure(StandIn::nvml, NvmlError::Cause::no_permission, "no permission");
}

TEST_CASE("NVML is read by UUID, in watts, and says why a reading is missing") {
  const StandIn rig;
  rig.gpu(0).demand_mw = 450'000;
  rig.gpu(0).ceiling_mw = 500'000;
  rig.gpu(0).uncorrected = 2;
  rig.gpu(1).energy_code = rig.gpu(1).ecc_code = 3;
  rig.gpu(2).code = 15;
  const Nvml nvml = StandIn::nvml();
  CHECK(nvml.uuids() == std::vector{StandIn::uuid(1), StandIn::uuid(0)});

  const NvmlReading whole = nvml.read(StandIn::uuid(0));
  CHECK(whole.power_w == 450);
  CHECK(whole.temperature_c == 60);
  CHECK(whole.limit_w == 700);
  CHECK(whole.enforced_limit_w == 500);
  CHECK(whole.ecc_corrected == 0);
  CHECK(whole.ecc_uncorrected == 2);
  CHECK(whole.missing.empty());
  CHECK(nvml.describe(StandIn::uuid(0)).states.at(0).power_w == 500);

  const NvmlReading partial = nvml.read(StandIn::uuid(1));
  CHECK(partial.power_w == 300);
  CHECK_FALSE(partial.energy_j);
  REQUIRE(partial.missing.size() == 3);
  CHECK_THAT(partial.missing[0], Catch::Matchers::ContainsSubstring("Energy") &&
                                     Catch::Matchers::ContainsSubstring("not supported"));
  check_nvml_failure([&] { (void)nvml.energy_j(StandIn::uuid(1)); }, NvmlError::Cause::unsupported,
                     "not supported");
  check_nvml_failure([&] { (void)nvml.read(StandIn::uuid(2)); }, NvmlError::Cause::no_device, "lost");
  check_nvml_failure([&] { (void)nvml.read("GPU-other"); }, NvmlError::Cause::no_device, "GPU-other");
  CHECK(rig.board().sets == 0);
}

TEST_CASE("the sensor gives mean power and new ECC errors, and does without an energy counter") {
  const StandIn rig;
  rig.gpu(0).corrected = 40;
  rig.gpu(1).energy_code = rig.gpu(1).ecc_code = 3;
  rig.gpu(1).demand_mw = 222'000;
  NvmlSensor sensor{StandIn::nvml()};
  const std::vector<DeviceObservation> first = sensed(sensor);
  CHECK_FALSE(first.at(0).power_w);
  CHECK(first.at(0).ecc_corrected == 0);

  rig.gpu(0).corrected = 43;
  rig.gpu(0).uncorrected = 1;
  std::this_thread::sleep_for(std::chrono::milliseconds{500});
  const std::vector<DeviceObservation> second = sensed(sensor);
  CHECK(second.at(0).power_w.value_or(0) == Catch::Approx(300).epsilon(0.2));
  CHECK(second.at(0).temperature_c == 50);
  CHECK(second.at(0).ecc_corrected == 3);
  CHECK(second.at(0).ecc_uncorrected == 1);
  CHECK(second.at(1).power_w == 222);

  rig.gpu(0).corrected = 2;  // the driver was reloaded
  CHECK(sensed(sensor).at(0).ecc_corrected == 2);
}

TEST_CASE("a frozen counter gives no power, and a lost GPU leaves the list until it is back") {
  const StandIn rig;
  NvmlSensor sensor{StandIn::nvml()};
  (void)sensed(sensor);
  rig.gpu(0).frozen = true;
  rig.gpu(1).code = 15;
  const std::vector<DeviceObservation> troubled = sensed(sensor);
  REQUIRE(troubled.size() == 2);
  CHECK_FALSE(troubled[0].power_w);
  CHECK(troubled[1].id == StandIn::uuid(2));
  CHECK(troubled[1].power_w);

  rig.gpu(0).frozen = false;
  rig.gpu(1).code = 0;
  CHECK_FALSE(sensed(sensor).at(0).power_w);  // its mean would include the time in which it was frozen
  const std::vector<DeviceObservation> healed = sensed(sensor);
  CHECK(healed.at(0).power_w);
  CHECK(healed.at(1).power_w);
}

#ifdef CHECKMAT_WITH_CUDA
TEST_CASE("the real NVML knows a context's GPU by its UUID", "[cuda]") {
  const Cuda gpu;
  const Nvml nvml;
  const std::vector<std::string> uuids = nvml.uuids();
  CHECK(std::ranges::count(uuids, gpu.uuid()) == 1);
  const NvmlReading reading = nvml.read(gpu.uuid());
  CHECK(reading.temperature_c > 5);
  CHECK(reading.temperature_c < 110);

  NvmlSensor sensor{nvml};
  std::vector<DeviceObservation> devices{{gpu.uuid()}};
  sensor.read(devices);
  std::this_thread::sleep_for(std::chrono::seconds{1});
  sensor.read(devices);
  CHECK(devices.at(0).power_w > 1);
  CHECK(devices.at(0).power_w < 1.2 * reading.enforced_limit_w.value_or(0));
  check_nvml_failure([&] { (void)nvml.read("no UUID"); }, NvmlError::Cause::no_device, "no such GPU");
}
#endif

}  // namespace
}  // namespace checkmat::test
