#include "disk_file.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace checkmat::detail {

// Without O_NONBLOCK a pipe in a checkpoint's place would hang the call.
DiskFile::DiskFile(std::filesystem::path path, int flags)
    : path_{std::move(path)}, descriptor_{open(path_.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)} {
  if (descriptor_ < 0) fail((flags & O_CREAT) != 0 ? "write" : "read");
}

DiskFile::~DiskFile() { close(descriptor_); }

std::size_t DiskFile::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail("read");
  if (!S_ISREG(status.st_mode)) throw FileError{path_.string(), 0, "is not a regular file"};
  return static_cast<std::size_t>(status.st_size);
}

void DiskFile::read(std::span<std::byte> to, std::size_t offset) const {
  for (std::size_t done = 0; done < to.size();) {
    const ssize_t count = pread(descriptor_, &to[done], to.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) throw FileError{path_.string(), 0, "is cut short"};
    if (count < 0 && errno != EINTR) fail("read");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void DiskFile::write(std::span<const std::byte> from, std::size_t offset) const {
  for (std::size_t done = 0; done < from.size();) {
    const ssize_t count =
        pwrite(descriptor_, &from[done], from.size() - done, static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) fail("write");
    if (count > 0) done += static_cast<std::size_t>(count);
  }
}

void DiskFile::start_sync([[maybe_unused]] std::size_t offset, [[maybe_unused]] std::size_t bytes) const {
#ifdef SYNC_FILE_RANGE_WRITE
  sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes), SYNC_FILE_RANGE_WRITE);
#endif
}

void DiskFile::sync() const {
  // EINVAL: this file system has nothing to flush, as some say of folders.
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail("write");
}

bool DiskFile::try_lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  // Some parallel file systems are mounted without locks. To refuse them would leave their users with
  // nothing.
  if (errno != ENOSYS && errno != EOPNOTSUPP && errno != ENOLCK) fail("lock");
  return true;
}

void DiskFile::fail(const std::string& doing) const {
  const int error = errno;
  const std::string cause = "cannot " + doing + ": " + std::generic_category().message(error);
  if (error == ENOENT) throw FileError{path_.string(), 0, cause};
  throw DiskFailure{path_.string(), 0, cause};
}

}  // namespace checkmat::detail
