#include "fields.hpp"

#include <array>
#include <cmath>
#include <optional>
#include <system_error>

namespace checkmat::detail {
namespace {

/// Short enough that only an exponent can take a number out of a double's range.
constexpr std::size_t max_number_length = 256;

char lower_case(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

/// Respells a number as from_chars wants it, and parses it. Nothing if it is not a number.
std::optional<double> to_real(std::string_view word, const LineReader& reader) {
  if (word.size() > max_number_length) return std::nullopt;
  const bool has_plus = word.starts_with('+') && !word.starts_with("+-");
  std::array<char, 2 * max_number_length> letters;  // NOLINT(*-member-init): written before it is read
  char* end = letters.data();
  bool has_point = false;
  char previous = ' ';
  for (const char original : word.substr(has_plus ? 1 : 0)) {
    const char c = lower_case(original);
    const bool after_mantissa = is_digit(previous) || previous == '.';
    // Fortran drops the E of a three-digit exponent.
    if (after_mantissa && has_point && (c == '+' || c == '-')) *end++ = 'e';
    *end++ = after_mantissa && (c == 'd' || c == 'q') ? 'e' : c;
    has_point = has_point || c == '.';
    previous = c;
  }

  double value = 0;
  const auto [stop, error] = std::from_chars(letters.data(), end, value);
  if (error == std::errc::invalid_argument || stop != end) return std::nullopt;
  if (error == std::errc{}) return value;
  const std::string_view text{letters.data(), end};
  if (text.find("e-") == std::string_view::npos) reader.fail(quote(word) + " overflows double precision");
  return text.starts_with('-') ? -0.0 : 0.0;
}

std::string advice_on(std::string_view word) {
  if (word.find_first_of(",;") == std::string_view::npos) return "";
  return ": separate fields with blanks, write decimals with a point, and do not group digits";
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) c = lower_case(c);
  return lower;
}

std::string quote(std::string_view text) {
  constexpr std::size_t shown = 40;
  constexpr std::string_view hex = "0123456789abcdef";
  std::string quoted = "'";
  for (const char c : text.substr(0, shown)) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= ' ' && byte <= '~') {
      quoted += c;
    } else {
      quoted += {'\\', 'x', hex[byte / 16U], hex[byte % 16U]};
    }
  }
  return quoted + (text.size() > shown ? "...'" : "'");
}

void fail_unexpected(std::string_view word, const char* layout, const LineReader& reader) {
  reader.fail("unexpected " + quote(word) + ": " + layout);
}

double parse_real(std::string_view word, const LineReader& reader) {
  if (word.empty()) reader.fail("the value is missing");
  const auto value = to_real(word, reader);
  if (!value) reader.fail(quote(word) + " is not a number" + advice_on(word));
  return *value;
}

Size parse_integer(std::string_view word, const char* what, Size low, Size high, const LineReader& reader) {
  Size whole = 0;
  const auto [stop, error] = std::from_chars(word.data(), word.data() + word.size(), whole);
  if (error == std::errc{} && stop == word.data() + word.size() && whole >= low && whole <= high)
    return whole;

  const std::string subject = std::string{"the "} + what + " ";
  if (word.empty()) reader.fail(subject + "is missing");
  const auto value = to_real(word, reader);
  if (!value || *value != std::floor(*value)) {
    reader.fail(subject + quote(word) + " is not a whole number" + advice_on(word));
  }
  if (*value < static_cast<double>(low) || *value > static_cast<double>(high)) {
    reader.fail(subject + quote(word) + " is out of range: it must be from " + std::to_string(low) + " to " +
                std::to_string(high));
  }
  return static_cast<Size>(*value);
}

}  // namespace checkmat::detail
