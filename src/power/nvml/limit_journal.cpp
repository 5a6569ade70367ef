#include "limit_journal.hpp"

#include <limits>
#include <string_view>
#include <system_error>
#include <utility>

#include <fcntl.h>

#include "io/atomic_file.hpp"
#include "io/fields.hpp"

namespace checkmat::detail {
namespace {

constexpr std::string_view journal_heading = "checkmat power limits 1";

/// The program may change its folder before it restores the limits, and two names may be one file.
std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path whole = std::filesystem::absolute(path, error);
  if (!error) whole = std::filesystem::weakly_canonical(whole, error);
  if (error) throw FileError{path.string(), 0, "cannot write: " + error.message()};
  const std::filesystem::file_status status = std::filesystem::status(whole, error);
  if (!whole.has_filename() || (exists(status) && !is_regular_file(status)))
    throw FileError{path.string(), 0, "is not a regular file"};
  return whole;
}

LimitJournal::Limits read_limits(const std::filesystem::path& path) {
  LimitJournal::Limits limits;
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) return limits;
  LineReader reader{path};
  std::string_view line;
  if (!reader.next(line)) return limits;  // as mktemp leaves it
  if (line.substr(0, line.find('\r')) != journal_heading)
    reader.fail("this is not a journal of power limits that this version can read, so it is left alone");
  while (reader.next(line)) {
    Fields fields{line, reader};
    const std::string uuid{fields.word()};
    if (uuid == "end") return limits;
    limits[uuid] =
        static_cast<unsigned>(fields.integer("the limit", 1, std::numeric_limits<unsigned>::max()));
  }
  reader.fail("the journal is cut short: restore the limits in it by hand, and remove it");
}

}  // namespace

LimitJournal::LimitJournal(const std::filesystem::path& path)
    : path_{resolved(path)}, lock_{path_.string() + ".lock", O_RDWR | O_CREAT} {
  if (!lock_.try_lock()) throw FileError{path_.string(), 0, "another governor is using this journal"};
  limits_ = read_limits(path_);
}

void LimitJournal::write(Limits limits) {
  if (limits == limits_) return;
  if (limits.empty()) {
    std::error_code error;
    std::filesystem::remove(path_, error);
    if (error) throw FileError{path_.string(), 0, "cannot remove: " + error.message()};
  } else {
    std::string text = std::string{journal_heading} + '\n';
    for (const auto& [uuid, limit_mw] : limits) text += uuid + ' ' + std::to_string(limit_mw) + '\n';
    AtomicFile file{path_};
    file.write(text + "end\n");
    file.commit();
  }
  DiskFile{path_.parent_path(), O_RDONLY | O_DIRECTORY}.sync();
  limits_ = std::move(limits);
}

}  // namespace checkmat::detail
