#include "library.hpp"

#include <utility>

#include <dlfcn.h>

namespace checkmat::detail {
namespace {

/// By the values of nvmlReturn_t.
std::pair<NvmlError::Cause, std::string> meaning_of(int code) {
  switch (code) {
    case 2:
      return {NvmlError::Cause::other, "an argument is out of range"};
    case 3:
    case 13:
      return {NvmlError::Cause::unsupported, "not supported"};
    case 4:
      return {NvmlError::Cause::no_permission, "no permission"};
    case 17:
      return {NvmlError::Cause::no_permission, "the operating system blocks access to the GPU"};
    case 6:
    case 28:
      return {NvmlError::Cause::no_device, "there is no such GPU"};
    case 15:
    case 16:
      return {NvmlError::Cause::no_device, "the GPU is lost, or needs a reset"};
    case 9:
    case 12:
      return {NvmlError::Cause::no_driver, "the NVIDIA driver is not loaded"};
    case 18:
      return {NvmlError::Cause::no_driver, "the library and the driver are of different versions"};
    default:
      return {NvmlError::Cause::other, "error " + std::to_string(code)};
  }
}

}  // namespace

NvmlLibrary::NvmlLibrary(const std::filesystem::path& path) : handle_{nullptr, dlclose} {
  if (path.empty()) throw InvalidArgument{"library", "is empty"};
  handle_.reset(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE));
  if (!handle_)
    throw NvmlError{NvmlError::Cause::no_driver,
                    std::string{"NVML comes with the NVIDIA driver, and cannot be loaded: "} + dlerror()};
  if (dlsym(handle_.get(), "nvmlInit_v2") == nullptr)
    throw NvmlError{NvmlError::Cause::no_driver, path.string() + " is not NVML"};
  call("nvmlInit_v2", "");
}

NvmlLibrary::~NvmlLibrary() {
  if (void* const shutdown = dlsym(handle_.get(), "nvmlShutdown")) reinterpret_cast<int (*)()>(shutdown)();
}

void* NvmlLibrary::symbol(const char* function) const {
  void* const found = dlsym(handle_.get(), function);
  if (found == nullptr)
    throw NvmlError{NvmlError::Cause::unsupported, std::string{function} + ": not supported by this driver"};
  return found;
}

void NvmlLibrary::require(int code, const char* function, const std::string& subject) {
  if (code == 0) return;
  const auto [failure, cause] = meaning_of(code);
  throw NvmlError{failure, function + (subject.empty() ? "" : " for " + subject) + ": " + cause};
}

NvmlLibrary::Device NvmlLibrary::device(const std::string& uuid) const {
  constexpr const char* function = "nvmlDeviceGetHandleByUUID";
  Device device = nullptr;
  const int code = reinterpret_cast<int (*)(const char*, Device*)>(symbol(function))(uuid.c_str(), &device);
  require(code == 2 ? 6 : code, function, uuid);  // what is no UUID names no GPU
  return device;
}

double NvmlLibrary::energy_j(const std::string& uuid) const {
  return static_cast<double>(query<unsigned long long>("nvmlDeviceGetTotalEnergyConsumption", uuid)) / 1e3;
}

double NvmlLibrary::power_w(const std::string& uuid) const {
  return query<unsigned>("nvmlDeviceGetPowerUsage", uuid) / 1e3;
}

double NvmlLibrary::temperature_c(const std::string& uuid) const {
  constexpr int die = 0;
  return query<unsigned>("nvmlDeviceGetTemperature", uuid, die);
}

Size NvmlLibrary::ecc_errors(const std::string& uuid, bool corrected) const {
  constexpr int since_driver_load = 0;
  return static_cast<Size>(
      query<unsigned long long>("nvmlDeviceGetTotalEccErrors", uuid, corrected ? 0 : 1, since_driver_load));
}

unsigned NvmlLibrary::limit_mw(const std::string& uuid) const {
  return query<unsigned>("nvmlDeviceGetPowerManagementLimit", uuid);
}

unsigned NvmlLibrary::enforced_limit_mw(const std::string& uuid) const {
  return query<unsigned>("nvmlDeviceGetEnforcedPowerLimit", uuid);
}

}  // namespace checkmat::detail
