#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/disk_file.hpp"

namespace checkmat::detail {

/// The limits to go back to, in mW by UUID, in a file that one process at a time may hold. The format is
/// stored by users, so a change needs a new version and a reader for this one:
///
///     checkmat power limits 1
///     GPU-5d7c0a4e-... 700000
///     end
class LimitJournal {
 public:
  using Limits = std::map<std::string, unsigned>;

  /// Locks the journal, and reads it if it exists. Every failure is a FileError.
  explicit LimitJournal(const std::filesystem::path& path);

  [[nodiscard]] const Limits& limits() const { return limits_; }

  /// Returns when these are safe on disk. With none, the file is removed.
  void write(Limits limits);

 private:
  std::filesystem::path path_;
  DiskFile lock_;  ///< a file of its own, since the journal is replaced by renaming
  Limits limits_;
};

}  // namespace checkmat::detail
