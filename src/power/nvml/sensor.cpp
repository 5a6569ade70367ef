#include <algorithm>
#include <chrono>
#include <concepts>
#include <map>
#include <thread>
#include <utility>

#include "library.hpp"

namespace checkmat {

struct NvmlSensor::State {
  using Clock = std::chrono::steady_clock;

  struct Count {
    double energy_j = 0;
    Clock::time_point time;
  };

  struct Gpu {
    std::optional<Count> edge;    ///< when the counter last advanced, as seen by the previous read
    std::optional<Count> polled;  ///< while this read waits for it to advance
    std::optional<Size> corrected;
    std::optional<Size> uncorrected;
    bool lost = false;
  };

  /// A query that fails leaves its reading missing.
  template <std::invocable Query>
  static auto ask(Gpu& gpu, Query query) -> std::optional<decltype(query())> {
    try {
      return query();
    } catch (const NvmlError& error) {
      gpu.lost |= error.cause() == NvmlError::Cause::no_device;
      return {};
    }
  }

  /// A counter starts again when the driver is reloaded.
  static Size increase(std::optional<Size>& last, std::optional<Size> now) {
    if (!now) return 0;
    const Size before = std::exchange(last, now).value_or(*now);
    return std::max<Size>(*now >= before ? *now - before : *now, 0);
  }

  [[nodiscard]] std::optional<Count> count(Gpu& gpu, const std::string& uuid) const {
    return ask(gpu, [&] { return Count{library->energy_j(uuid), Clock::now()}; });
  }

  void begin(DeviceObservation& device) {
    Gpu& gpu = gpus[device.id];
    const std::string& uuid = device.id;
    gpu.lost = false;
    device.temperature_c = ask(gpu, [&] { return library->temperature_c(uuid); });
    device.ecc_corrected = increase(gpu.corrected, ask(gpu, [&] { return library->ecc_errors(uuid, true); }));
    device.ecc_uncorrected =
        increase(gpu.uncorrected, ask(gpu, [&] { return library->ecc_errors(uuid, false); }));
    gpu.polled = count(gpu, uuid);
    if (gpu.polled) return;
    gpu.edge.reset();
    device.power_w = ask(gpu, [&] { return library->power_w(uuid); });
  }

  /// Whether this GPU's counter is still awaited.
  bool poll(DeviceObservation& device) {
    Gpu& gpu = gpus[device.id];
    if (!gpu.polled) return false;
    std::optional<Count> now = count(gpu, device.id);
    if (now && now->energy_j == gpu.polled->energy_j) {
      gpu.polled = now;
      return true;
    }
    if (now) now->time -= (now->time - gpu.polled->time) / 2;
    if (now && gpu.edge && now->energy_j > gpu.edge->energy_j) {
      device.power_w = (now->energy_j - gpu.edge->energy_j) /
                       std::chrono::duration<double>{now->time - gpu.edge->time}.count();
    }
    gpu.edge = now;
    gpu.polled.reset();
    return false;
  }

  std::shared_ptr<const detail::NvmlLibrary> library;
  std::map<std::string, Gpu> gpus;
};

NvmlSensor::NvmlSensor(const Nvml& nvml) : state_{std::make_unique<State>()} {
  state_->library = nvml.library_;
}

NvmlSensor::~NvmlSensor() = default;

void NvmlSensor::read(std::vector<DeviceObservation>& devices) {
  using std::chrono::milliseconds;
  for (DeviceObservation& device : devices) state_->begin(device);
  const auto give_up = State::Clock::now() + milliseconds{250};
  for (bool waiting = true; waiting && State::Clock::now() < give_up;) {
    waiting = false;
    for (DeviceObservation& device : devices) waiting |= state_->poll(device);
    if (waiting) std::this_thread::sleep_for(milliseconds{1});
  }
  for (const DeviceObservation& device : devices) {
    State::Gpu& gpu = state_->gpus[device.id];
    if (gpu.polled) gpu.edge.reset();  // it has frozen
  }
  std::erase_if(devices, [&](const DeviceObservation& device) { return state_->gpus[device.id].lost; });
}

}  // namespace checkmat
