#pragma once

#include <filesystem>
#include <string_view>

#include <zlib.h>

namespace checkmat::detail {

/// Output that appears under its name only when it is complete: it goes to a temporary file in the same
/// folder, which commit() renames. A device or a pipe cannot be replaced, so it is written to directly.
/// A name that ends in ".gz" is compressed. Every failure is a FileError.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile(AtomicFile&&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile() { discard(); }

  void write(std::string_view text);
  void commit();

 private:
  void open_temporary();
  void discard() noexcept;
  [[noreturn]] void fail(int error);

  std::filesystem::path path_;
  std::filesystem::path target_;     ///< path_ with its links followed
  std::filesystem::path temporary_;  ///< empty for a direct write
  int descriptor_ = -1;
  gzFile stream_ = nullptr;
};

}  // namespace checkmat::detail
