#pragma once

// NVIDIA's management library, loaded at run time. A GPU is named by its UUID, as Cuda::uuid() gives it,
// since NVML's indices need not be CUDA's.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/core/error.hpp>
#include <checkmat/power/hardware.hpp>

namespace checkmat {
namespace detail {
class NvmlLibrary;
}

class NvmlError : public DeviceError {
 public:
  enum class Cause : std::uint8_t {
    no_driver,      ///< the library cannot be loaded, or the driver is not running or does not match it
    no_permission,  ///< to set a limit takes root
    unsupported,    ///< by this GPU, this driver, or a MIG instance
    no_device,      ///< there is no such GPU, or it has been lost
    other,
  };

  NvmlError(Cause cause, const std::string& message) : DeviceError{message}, cause_{cause} {}

  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

struct NvmlReading {
  std::optional<double> energy_j;  ///< since the driver was loaded
  std::optional<double> power_w;   ///< on newer GPUs, the mean of the last second
  std::optional<double> temperature_c;
  std::optional<double> limit_w;           ///< as requested
  std::optional<double> enforced_limit_w;  ///< which can be lower
  std::optional<Size> ecc_corrected;       ///< since the driver was loaded
  std::optional<Size> ecc_uncorrected;
  std::vector<std::string> missing;  ///< for each that is unset, the query and the reason
};

/// A handle to the library, whose copies share it. It only reads. Every failure is an NvmlError.
class Nvml {
 public:
  explicit Nvml(const std::filesystem::path& library = "libnvidia-ml.so.1");

  /// The GPUs that this process may see.
  [[nodiscard]] std::vector<std::string> uuids() const;

  [[nodiscard]] NvmlReading read(const std::string& uuid) const;

  /// The energy counter alone. It advances about ten times a second.
  [[nodiscard]] double energy_j(const std::string& uuid) const;

  /// The GPU as a device of one state, for pacing. `throughput` is a guess at what it does flat out.
  [[nodiscard]] PowerDevice describe(const std::string& uuid, double throughput = 1) const;

 private:
  friend class NvmlSensor;
  friend class NvmlLimits;

  std::shared_ptr<const detail::NvmlLibrary> library_;
};

/// Takes power from the energy counter, or from the power query of a GPU that has none. A read blocks until
/// the counters next advance, for at most 0.25 s, so that the time that they cover is known.
class NvmlSensor final : public PowerSensor {
 public:
  explicit NvmlSensor(const Nvml& nvml);
  NvmlSensor(const NvmlSensor&) = delete;
  NvmlSensor& operator=(const NvmlSensor&) = delete;
  ~NvmlSensor() override;

  void read(std::vector<DeviceObservation>& devices) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace checkmat
