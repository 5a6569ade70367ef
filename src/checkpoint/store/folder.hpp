#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "manifest.hpp"

namespace checkmat::detail {

/// A store's folder: its lock, the names in it, and how a file enters or leaves it. Files with other names
/// are never touched.
class CheckpointFolder {
 public:
  explicit CheckpointFolder(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Newest first, damaged ones too.
  [[nodiscard]] std::vector<std::filesystem::path> checkpoints() const;

  /// Its place among the folder's saves, from 1.
  [[nodiscard]] static Size number_of(const std::filesystem::path& checkpoint);

  /// Deletes it for good, or throws FileError.
  void remove(const std::filesystem::path& checkpoint) const;

  /// A name that is newer than all of those.
  [[nodiscard]] std::string next_name() const;

  /// `fill` writes a new file and returns its name, under which it appears only once it is whole on disk. If
  /// the name is empty, or anything throws, nothing is left of it. Returns its path, or an empty one.
  std::filesystem::path publish(const std::function<std::string(const DiskFile&)>& fill) const;

  /// Removes the `damaged` checkpoints, all but the newest `keep` of the others, and the shared files that
  /// none of those needs. What cannot be removed is left for the next time.
  void prune(int keep, const std::vector<std::filesystem::path>& damaged) const;

 private:
  [[nodiscard]] std::vector<std::string> names() const;

  std::filesystem::path path_;
  std::optional<DiskFile> lock_;
  std::string read_only_;  ///< why there is no lock, if there is none
};

}  // namespace checkmat::detail
