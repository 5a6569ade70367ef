#include "atomic_file.hpp"

#include <cerrno>
#include <cstdio>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <unistd.h>

#include <checkmat/core/error.hpp>

namespace checkmat::detail {

namespace fs = std::filesystem;

AtomicFile::AtomicFile(fs::path path) : path_{std::move(path)} {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (error && error != std::errc::no_such_file_or_directory) fail(error.value());
  if (!fs::exists(status)) {
    open_temporary();
  } else if (fs::is_regular_file(status)) {
    if (access(path_.c_str(), W_OK) != 0) fail(errno);
    open_temporary();
    fs::permissions(temporary_, status.permissions(), error);  // some file systems have none to keep
  } else {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor_ < 0) fail(errno);
  }
  // zlib closes the descriptor it is given, and ours must outlive it for the fsync.
  stream_ = gzdopen(fcntl(descriptor_, F_DUPFD_CLOEXEC, 0), path_.extension() == ".gz" ? "wb" : "wbT");
  if (stream_ == nullptr) fail(errno);
}

void AtomicFile::open_temporary() {
  std::error_code error;
  target_ = fs::weakly_canonical(path_, error);
  if (error) fail(error.value());
  if (!target_.has_filename()) fail(ENOENT);
  const fs::path name =
      target_.parent_path() / (".checkmat-" + std::to_string(std::random_device{}()) + ".tmp");
  descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail(errno);
  temporary_ = name;
}

void AtomicFile::write(std::string_view text) {
  if (gzfwrite(text.data(), 1, text.size(), stream_) != text.size()) fail(errno);
}

void AtomicFile::commit() {
  if (gzclose(std::exchange(stream_, nullptr)) != Z_OK) fail(errno);
  if (temporary_.empty()) return;
  if (fsync(descriptor_) != 0 || std::rename(temporary_.c_str(), target_.c_str()) != 0) fail(errno);
  temporary_.clear();
}

void AtomicFile::discard() noexcept {
  if (stream_ != nullptr) gzclose(std::exchange(stream_, nullptr));
  if (descriptor_ >= 0) close(std::exchange(descriptor_, -1));
  if (!temporary_.empty()) unlink(temporary_.c_str());
  temporary_.clear();
}

void AtomicFile::fail(int error) {
  discard();
  throw FileError{path_.string(), 0, "cannot write: " + std::generic_category().message(error)};
}

}  // namespace checkmat::detail
