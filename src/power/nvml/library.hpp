#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <string>

#include <checkmat/power/nvml.hpp>

namespace checkmat::detail {

/// NVML's functions by name. A toolkit may lack nvml.h, so what is needed of its ABI is stated here: each
/// gives an int that is 0 for success, a device is a pointer, power is in mW and energy in mJ.
class NvmlLibrary {
 public:
  using Device = void*;

  explicit NvmlLibrary(const std::filesystem::path& path);
  NvmlLibrary(const NvmlLibrary&) = delete;
  NvmlLibrary& operator=(const NvmlLibrary&) = delete;
  ~NvmlLibrary();

  /// Throws NvmlError, whose message names `function` and `subject`.
  template <std::copyable... Arguments>
  void call(const char* function, const std::string& subject, Arguments... arguments) const {
    require(reinterpret_cast<int (*)(Arguments...)>(symbol(function))(arguments...), function, subject);
  }

  /// Asks a GPU for one number, which comes back through the last argument.
  template <std::unsigned_integral T, std::integral... Arguments>
  [[nodiscard]] T query(const char* function, const std::string& uuid, Arguments... arguments) const {
    T value = 0;
    call(function, uuid, device(uuid), arguments..., &value);
    return value;
  }

  /// Looked up each time, since a GPU may come and go.
  [[nodiscard]] Device device(const std::string& uuid) const;

  [[nodiscard]] double energy_j(const std::string& uuid) const;
  [[nodiscard]] double power_w(const std::string& uuid) const;
  [[nodiscard]] double temperature_c(const std::string& uuid) const;
  [[nodiscard]] Size ecc_errors(const std::string& uuid, bool corrected) const;
  [[nodiscard]] unsigned limit_mw(const std::string& uuid) const;
  [[nodiscard]] unsigned enforced_limit_mw(const std::string& uuid) const;

 private:
  [[nodiscard]] void* symbol(const char* function) const;
  static void require(int code, const char* function, const std::string& subject);

  std::unique_ptr<void, int (*)(void*)> handle_;
};

/// A guess, which the governor corrects.
inline constexpr double idle_share_of_limit = 0.2;

}  // namespace checkmat::detail
