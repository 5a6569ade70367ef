#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <zlib.h>

#include <checkmat/core/types.hpp>

namespace checkmat::detail {

/// The lines of a text file, gzipped or not, through a buffer that stays in the cache. A line ends in LF,
/// CRLF, CR or the end of the file. A UTF-8 byte order mark is dropped.
class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path);

  /// Gives the next line, valid until the next call; it may keep the CR of a CRLF. False at the end.
  bool next(std::string_view& line) {
    if (unread_.empty() && !refill()) return false;
    line = unread_.substr(0, unread_.find('\n'));
    unread_.remove_prefix(line.size() + 1);
    ++line_number_;
    return true;
  }

  /// The whole lines that are buffered and not yet read, each ending in LF.
  [[nodiscard]] std::string_view peek() const { return unread_; }

  /// The last line read, counted from 1.
  [[nodiscard]] Size line_number() const { return line_number_; }

  /// An upper bound on the length of the text; infinite for a pipe.
  [[nodiscard]] double max_bytes() const { return max_bytes_; }

  /// Throws FileError for the last line read. Damaged gzip data unpacks to bad lines long before its checksum
  /// is reached, so this first reads to the end, and names the damage if there is any.
  [[noreturn]] void fail(const std::string& cause) const;

  /// Throws FileError at once.
  [[noreturn]] void fail_at(Size line, const std::string& cause) const;

  /// Reads a gzip file to its end, where the checksum is. No more lines may be read afterwards.
  void verify_gzip() const;

 private:
  bool refill();
  [[nodiscard]] std::size_t read(std::span<char> into) const;

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::vector<char> buffer_;
  std::size_t whole_ = 0;   ///< buffer_[0, whole_) is whole lines
  std::size_t filled_ = 0;  ///< buffer_[whole_, filled_) is the start of another
  std::string_view unread_;
  bool at_end_ = false;
  Size line_number_ = 0;
  double max_bytes_;
};

}  // namespace checkmat::detail
