#pragma once

// What a CheckpointStore is told, and what it answers.

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/core/error.hpp>

namespace checkmat {

struct CheckpointOptions {
  /// What the state belongs to, such as the problem and its parameters, in up to 65,536 bytes. A folder with
  /// checkpoints of another identity is refused.
  std::string identity{};

  int keep = 3;  ///< the newest checkpoints that stay on disk, 1 to 1000

  /// Returns true to stop a save of corrupt state. It runs on the saving thread just after the regions
  /// are captured, so that it sees any damage which the checkpoint would hold. It must not change them.
  std::function<bool()> veto{};

  /// The most device memory that save_async() may hold for its copies; the rest goes to pinned host memory.
  /// If unset, half of what is free.
  std::optional<Size> max_device_bytes{};
};

struct [[nodiscard]] SaveReport {
  bool saved = false;  ///< false after a veto, or if there was no save to wait for
  Size step = 0;
  Size bytes = 0;      ///< written by this save
  double seconds = 0;  ///< from the call until the checkpoint was safe on disk
  std::filesystem::path file{};
};

struct [[nodiscard]] RestoreReport {
  bool restored = false;  ///< false only if the folder holds no checkpoint at all
  Size step = 0;
  std::filesystem::path file{};
  std::vector<std::string> left_out{};  ///< the regions that were dead in it, and so are as they were
  std::vector<std::string> skipped{};   ///< for each newer checkpoint, its file and what is wrong with it
};

/// A folder of checkpoints that cannot be used as asked. A failure of the disk itself is a plain FileError.
class CheckpointError : public FileError {
 public:
  enum class Cause : std::uint8_t {
    damaged,       ///< there are checkpoints, but none can be read whole
    mismatch,      ///< they have another identity, or other regions
    busy,          ///< another store has the folder open
    newer_format,  ///< a later release wrote them
    not_constant,  ///< a region that was saved as constant has changed
  };

  CheckpointError(Cause cause, const std::string& path, const std::string& text)
      : FileError{path, 0, text}, cause_{cause} {}

  [[nodiscard]] Cause cause() const noexcept { return cause_; }

 private:
  Cause cause_;
};

}  // namespace checkmat
