#pragma once

#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <checkmat/core/types.hpp>

#include "line_reader.hpp"

namespace checkmat::detail {

/// Space, tab, CR, form feed, and the Ctrl-Z that ends a DOS file.
constexpr bool is_blank(char c) {
  return c <= ' ' && (c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\x1a');
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

[[nodiscard]] std::string lower_case(std::string_view text);

/// Text from a file, fit for a message: in quotes, shortened, with all but printable ASCII escaped.
[[nodiscard]] std::string quote(std::string_view text);

/// A number as C or Fortran writes it: 1.5, +1.5e3, 1.5D+03, 1.5-300, nan, inf. An underflow gives zero;
/// anything else fails on the reader's current line.
[[nodiscard]] double parse_real(std::string_view word, const LineReader& reader);

/// A whole number from `low` to `high`, also when written as 7.0 or 7e+00. `what` names it in a failure.
[[nodiscard]] Size parse_integer(std::string_view word, const char* what, Size low, Size high,
                                 const LineReader& reader);

[[noreturn]] void fail_unexpected(std::string_view word, const char* layout, const LineReader& reader);

/// The blank-separated fields of one line, up to a % or # comment. The usual spelling of a number is parsed
/// here in one pass; parse_integer() and parse_real() take the others, and the errors.
class Fields {
 public:
  Fields(std::string_view line, const LineReader& reader)
      : at_{line.data()}, end_{line.data() + line.size()}, reader_{&reader} {
    skip_blanks();
  }

  [[nodiscard]] bool done() const { return at_ == end_ || *at_ == '%' || *at_ == '#'; }

  /// The next field; empty if there is none.
  std::string_view word() {
    const char* const start = at_;
    while (!done() && !is_blank(*at_)) ++at_;
    const std::string_view found{start, at_};
    skip_blanks();
    return found;
  }

  [[gnu::always_inline]] Size integer(const char* what, Size low, Size high) {
    const auto [value, stop] = digits_from(at_);
    if (stop != at_ && value >= low && value <= high && ends_field(stop)) return value;
    return parse_integer(word(), what, low, high, *reader_);
  }

  [[gnu::always_inline]] double real() {
    // Whole values make for the shortest lines, where the cost of from_chars shows most.
    const bool negative = at_ != end_ && *at_ == '-';
    const char* const start = at_ + (negative ? 1 : 0);
    if (const auto [whole, stop] = digits_from(start); stop != start && ends_field(stop)) {
      return negative ? -static_cast<double>(whole) : static_cast<double>(whole);
    }
    double value = 0;
    const auto [stop, error] = std::from_chars(at_, end_, value);
    if (error == std::errc{} && ends_field(stop)) return value;
    return parse_real(word(), *reader_);
  }

  /// Fails if a field is left. `layout` says what the line should hold.
  void expect_done(const char* layout) {
    if (!done()) fail_unexpected(word(), layout, *reader_);
  }

 private:
  /// The value and end of a run of digits, cut short where a double would stop being exact.
  [[nodiscard]] std::pair<Size, const char*> digits_from(const char* start) const {
    constexpr std::ptrdiff_t exact_digits = 15;
    const char* const limit = end_ - start > exact_digits ? start + exact_digits : end_;
    Size value = 0;
    for (; start != limit && is_digit(*start); ++start) value = value * 10 + (*start - '0');
    return {value, start};
  }

  void skip_blanks() {
    while (at_ != end_ && is_blank(*at_)) ++at_;
  }

  /// Moves past `stop` if a field ends there.
  bool ends_field(const char* stop) {
    if (stop != end_ && !is_blank(*stop)) return false;
    at_ = stop;
    skip_blanks();
    return true;
  }

  const char* at_;
  const char* end_;
  const LineReader* reader_;
};

/// The fields of the next line that has any; done() at the end of the file.
[[gnu::always_inline]] inline Fields next_fields(LineReader& reader) {
  for (std::string_view line; reader.next(line);) {
    if (const Fields fields{line, reader}; !fields.done()) return fields;
  }
  return {"", reader};
}

}  // namespace checkmat::detail
