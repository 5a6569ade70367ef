#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/power/nvml.hpp>

namespace checkmat {

/// The actuator that sets power limits. A limit takes root to set, holds for every user of the GPU and
/// outlives the process, so nothing else in checkmat sets one, and this only for GPUs given to manage().
/// It has been tested against a stand-in for NVML alone, never on a real GPU. Any thread may call it.
/// In a forked child, a call that would set a limit throws InvalidArgument.
class NvmlLimits final : public PowerActuator {
 public:
  /// `journal` is the file that keeps the earlier limits. If a process that crashed has left it behind, they
  /// are restored now. Throws FileError if it is in use, is no journal or cannot be written, and NvmlError if
  /// a GPU in it refuses its limit; the journal then stays.
  NvmlLimits(const Nvml& nvml, const std::filesystem::path& journal);
  NvmlLimits(const NvmlLimits&) = delete;
  NvmlLimits& operator=(const NvmlLimits&) = delete;

  /// Restores the limits, as does std::exit. What cannot be restored stays in the journal.
  ~NvmlLimits() override;

  /// Writes the GPU's limit to the journal, and proves that it may be set. Gives the GPU as a device with
  /// eight limits, from its least to the one that it had. `throughput` is a guess at what it does at that.
  [[nodiscard]] PowerDevice manage(const std::string& uuid, double throughput = 1);

  /// Lowers limits before it raises any, and raises none if one could not be lowered. Throws NvmlError.
  void apply(const Decision& decision) override;

  [[nodiscard]] std::optional<double> limit_w(const std::string& id) override;

  /// Restores one GPU's limit, and stops managing it. Throws NvmlError if it refuses.
  void release(const std::string& id) override;

  /// Restores every limit that it can and stops managing the GPUs. Then it throws the first refusal, if any.
  void restore();

  /// The GPUs in the journal that were absent when they were to be restored.
  [[nodiscard]] std::vector<std::string> unrestored() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace checkmat
