#include <array>
#include <concepts>

#include "library.hpp"
#include "power/ranges.hpp"

namespace checkmat {

Nvml::Nvml(const std::filesystem::path& library) : library_{std::make_shared<detail::NvmlLibrary>(library)} {}

std::vector<std::string> Nvml::uuids() const {
  unsigned count = 0;
  library_->call("nvmlDeviceGetCount_v2", "", &count);
  std::vector<std::string> uuids;
  for (unsigned index = 0; index < count; ++index) {
    try {
      detail::NvmlLibrary::Device device = nullptr;
      std::array<char, 97> text{};
      library_->call("nvmlDeviceGetHandleByIndex_v2", "", index, &device);
      library_->call("nvmlDeviceGetUUID", "", device, text.data(), static_cast<unsigned>(text.size() - 1));
      uuids.emplace_back(text.data());
    } catch (const NvmlError& error) {
      // The count includes GPUs that are lost, and those of other containers.
      if (error.cause() != NvmlError::Cause::no_device && error.cause() != NvmlError::Cause::no_permission)
        throw;
    }
  }
  return uuids;
}

NvmlReading Nvml::read(const std::string& uuid) const {
  const detail::NvmlLibrary& nvml = *library_;
  static_cast<void>(nvml.device(uuid));
  NvmlReading reading;
  const auto ask = [&](std::invocable auto query) -> std::optional<decltype(query())> {
    try {
      return query();
    } catch (const NvmlError& error) {
      if (error.cause() == NvmlError::Cause::no_device) throw;
      reading.missing.emplace_back(error.what());
      return {};
    }
  };
  reading.energy_j = ask([&] { return nvml.energy_j(uuid); });
  reading.power_w = ask([&] { return nvml.power_w(uuid); });
  reading.temperature_c = ask([&] { return nvml.temperature_c(uuid); });
  reading.limit_w = ask([&] { return nvml.limit_mw(uuid) / 1e3; });
  reading.enforced_limit_w = ask([&] { return nvml.enforced_limit_mw(uuid) / 1e3; });
  reading.ecc_corrected = ask([&] { return nvml.ecc_errors(uuid, true); });
  reading.ecc_uncorrected = ask([&] { return nvml.ecc_errors(uuid, false); });
  return reading;
}

double Nvml::energy_j(const std::string& uuid) const { return library_->energy_j(uuid); }

PowerDevice Nvml::describe(const std::string& uuid, double throughput) const {
  const double limit_w = library_->enforced_limit_mw(uuid) / 1e3;
  PowerDevice device{
      .id = uuid, .states = {{limit_w, throughput}}, .idle_w = detail::idle_share_of_limit * limit_w};
  detail::require_valid(device);
  return device;
}

}  // namespace checkmat
