#include "folder.hpp"

#include <algorithm>
#include <cerrno>
#include <set>
#include <string_view>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace checkmat::detail {
namespace {

constexpr std::string_view checkpoint_prefix = "checkpoint-";
constexpr std::string_view checkpoint_suffix = ".ckpt";
constexpr std::size_t sequence_digits = 12;
constexpr const char* lock_name = "checkmat.lock";
constexpr const char* draft_name = "checkmat.tmp";

bool names_checkpoint(std::string_view name) {
  return name.size() == checkpoint_prefix.size() + sequence_digits + checkpoint_suffix.size() &&
         name.starts_with(checkpoint_prefix) && name.ends_with(checkpoint_suffix) &&
         name.find_first_not_of("0123456789", checkpoint_prefix.size()) ==
             checkpoint_prefix.size() + sequence_digits;
}

bool names_shared_file(std::string_view name) {
  constexpr std::string_view prefix = "constant-";
  constexpr std::size_t size_at = prefix.size() + 17;
  return name.starts_with(prefix) && name.ends_with(".data") &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == size_at - 1 &&
         name[size_at - 1] == '-' && name.find_first_not_of("0123456789", size_at) == name.size() - 5;
}

/// A new folder is itself safe from a crash only once its parent is on disk.
void make_durable_folder(const std::filesystem::path& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& part : path) {
    const std::filesystem::path parent = folder;
    folder /= part;
    std::error_code error;
    if (std::filesystem::is_directory(folder, error)) continue;
    std::filesystem::create_directory(folder, error);
    if (error) throw FileError{folder.string(), 0, "cannot make the folder: " + error.message()};
    if (access(parent.c_str(), R_OK) == 0) DiskFile{parent, O_RDONLY}.sync();
  }
}

}  // namespace

CheckpointFolder::CheckpointFolder(const std::filesystem::path& path) {
  if (path.empty()) throw InvalidArgument{"folder", "is empty"};
  path_ = std::filesystem::absolute(path);  // the program may change its own
  make_durable_folder(path_);
  if (access(path_.c_str(), W_OK) != 0) {
    read_only_ = std::generic_category().message(errno);
    return;
  }
  if (!lock_.emplace(path_ / lock_name, O_RDWR | O_CREAT).try_lock())
    throw CheckpointError{CheckpointError::Cause::busy, path_.string(), "another store is using this folder"};
  unlink((path_ / draft_name).c_str());
}

std::vector<std::string> CheckpointFolder::names() const {
  std::vector<std::string> found;
  std::error_code error;
  for (std::filesystem::directory_iterator at{path_, error}; !error && at != end(at); at.increment(error))
    found.push_back(at->path().filename().string());
  if (error) throw FileError{path_.string(), 0, "cannot list the folder: " + error.message()};
  std::ranges::sort(found, std::ranges::greater{});
  return found;
}

std::vector<std::filesystem::path> CheckpointFolder::checkpoints() const {
  std::vector<std::filesystem::path> files;
  for (const std::string& name : names()) {
    if (names_checkpoint(name)) files.push_back(path_ / name);
  }
  return files;
}

Size CheckpointFolder::number_of(const std::filesystem::path& checkpoint) {
  return std::stoll(checkpoint.filename().string().substr(checkpoint_prefix.size()));
}

void CheckpointFolder::remove(const std::filesystem::path& checkpoint) const {
  std::error_code error;
  std::filesystem::remove(checkpoint, error);
  if (error) throw FileError{checkpoint.string(), 0, "cannot delete: " + error.message()};
  DiskFile{path_, O_RDONLY}.sync();
}

std::string CheckpointFolder::next_name() const {
  const std::vector<std::filesystem::path> files = checkpoints();
  const std::string number = std::to_string(files.empty() ? 1 : number_of(files.front()) + 1);
  if (number.size() > sequence_digits)
    throw FileError{files.front().string(), 0, "has the last number that a checkpoint can have"};
  return std::string{checkpoint_prefix}
      .append(sequence_digits - number.size(), '0')
      .append(number)
      .append(checkpoint_suffix);
}

std::filesystem::path CheckpointFolder::publish(
    const std::function<std::string(const DiskFile&)>& fill) const {
  if (!lock_) throw FileError{path_.string(), 0, "cannot write: " + read_only_};
  const std::filesystem::path draft = path_ / draft_name;
  const DiskFile file{draft, O_WRONLY | O_CREAT | O_EXCL};
  try {
    const std::string name = fill(file);
    if (name.empty()) {
      unlink(draft.c_str());
      return {};
    }
    file.sync();
    std::error_code error;
    std::filesystem::rename(draft, path_ / name, error);
    if (error) throw FileError{(path_ / name).string(), 0, "cannot write: " + error.message()};
    DiskFile{path_, O_RDONLY}.sync();
    return path_ / name;
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

void CheckpointFolder::prune(int keep, const std::vector<std::filesystem::path>& damaged) const {
  for (const std::filesystem::path& file : damaged) unlink(file.c_str());
  try {
    std::vector<std::filesystem::path> files = checkpoints();
    for (; std::ssize(files) > keep; files.pop_back()) unlink(files.back().c_str());

    std::set<std::string> unused;
    for (const std::string& name : names()) {
      if (names_shared_file(name)) unused.insert(name);
    }
    for (; !files.empty() && !unused.empty(); files.pop_back()) {
      for (const ManifestEntry& entry : Manifest::read({files.back(), O_RDONLY}).entries) {
        if (entry.where == Whereabouts::shared) unused.erase(shared_file_name(entry));
      }
    }
    for (const std::string& name : unused) unlink((path_ / name).c_str());
  } catch (const FileError&) {
    return;  // a checkpoint that cannot be read just now may need any of them
  }
}

}  // namespace checkmat::detail
