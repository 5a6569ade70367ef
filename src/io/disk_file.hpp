#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include <checkmat/core/error.hpp>

namespace checkmat::detail {

/// A call on a file that exists has failed, which says nothing about its contents.
class DiskFailure : public FileError {
 public:
  using FileError::FileError;
};

/// An open file or folder. Every failure is a FileError with the system's reason.
class DiskFile {
 public:
  /// `flags` are those of open(2).
  DiskFile(std::filesystem::path path, int flags);
  DiskFile(const DiskFile&) = delete;
  DiskFile(DiskFile&&) = delete;
  DiskFile& operator=(const DiskFile&) = delete;
  DiskFile& operator=(DiskFile&&) = delete;
  ~DiskFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Of a regular file; anything else is refused.
  [[nodiscard]] std::size_t size() const;

  void read(std::span<std::byte> to, std::size_t offset) const;
  void write(std::span<const std::byte> from, std::size_t offset) const;
  void sync() const;

  /// Only a hint that these bytes may go to the disk now. sync() reports its errors.
  void start_sync(std::size_t offset, std::size_t bytes) const;

  /// False if another holds the file. The lock ends with this object, or with the process.
  [[nodiscard]] bool try_lock() const;

 private:
  [[noreturn]] void fail(const std::string& doing) const;

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace checkmat::detail
