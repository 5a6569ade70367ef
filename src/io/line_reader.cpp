#include "line_reader.hpp"

#include <cerrno>
#include <cstring>
#include <limits>
#include <system_error>

#include <checkmat/core/error.hpp>

namespace checkmat::detail {
namespace {

constexpr std::size_t chunk_bytes = std::size_t{1} << 18U;
constexpr std::size_t max_line_bytes = std::size_t{1} << 26U;
constexpr double max_deflate_ratio = 1032;  // a match of 258 bytes costs at least 2 bits

/// Turns each CR that no LF follows into an LF. A CR at the very end must wait for the next byte.
void end_lines_at_bare_returns(char* text, std::size_t size) {
  const std::string_view view{text, size};
  for (std::size_t at = view.find('\r'); at < size && at + 1 < size; at = view.find('\r', at + 1)) {
    if (text[at + 1] != '\n') text[at] = '\n';
  }
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path)
    : path_{path.string()},
      file_{nullptr, gzclose},
      buffer_(chunk_bytes),
      max_bytes_{std::numeric_limits<double>::infinity()} {
  file_.reset(gzopen(path.c_str(), "rbe"));
  if (!file_) fail_at(0, "cannot open: " + std::generic_category().message(errno));
  gzbuffer(file_.get(), chunk_bytes / 4);
  refill();
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; unread_.starts_with(mark)) {
    unread_.remove_prefix(mark.size());
  }
  std::error_code not_regular;
  if (const auto bytes = std::filesystem::file_size(path, not_regular); !not_regular) {
    max_bytes_ = static_cast<double>(bytes) * (gzdirect(file_.get()) != 0 ? 1 : max_deflate_ratio);
  }
}

void LineReader::fail(const std::string& cause) const {
  verify_gzip();
  fail_at(line_number_, cause);
}

void LineReader::fail_at(Size line, const std::string& cause) const { throw FileError{path_, line, cause}; }

void LineReader::verify_gzip() const {
  if (at_end_ || gzdirect(file_.get()) != 0) return;
  std::vector<char> unused(chunk_bytes);
  while (read(unused) == unused.size()) {
  }
}

std::size_t LineReader::read(std::span<char> into) const {
  const int got = gzread(file_.get(), into.data(), static_cast<unsigned>(into.size()));
  const int system_error = errno;
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) fail_at(0, "cannot read: " + std::generic_category().message(system_error));
  if (error == Z_BUF_ERROR) fail_at(0, "the gzip data is truncated");
  if (error != Z_OK || got < 0) fail_at(0, "the gzip data is corrupt");
  return static_cast<std::size_t>(got);
}

bool LineReader::refill() {
  if (at_end_) return false;
  std::memmove(buffer_.data(), buffer_.data() + whole_, filled_ - whole_);
  filled_ -= whole_;
  for (whole_ = 0; whole_ == 0 && !at_end_;) {
    if (filled_ >= max_line_bytes) fail_at(line_number_ + 1, "the line is longer than 64 MiB");
    if (filled_ == buffer_.size()) buffer_.resize(2 * buffer_.size());
    filled_ += read(std::span{buffer_}.subspan(filled_));
    at_end_ = filled_ < buffer_.size();
    if (at_end_ && filled_ > 0 && buffer_[filled_ - 1] != '\n') buffer_[filled_++] = '\n';
    end_lines_at_bare_returns(buffer_.data(), filled_);
    whole_ = std::string_view{buffer_.data(), filled_}.rfind('\n') + 1;
  }
  unread_ = {buffer_.data(), whole_};
  return whole_ > 0;
}

}  // namespace checkmat::detail
