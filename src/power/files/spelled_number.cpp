#include "spelled_number.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>

#include "io/fields.hpp"

namespace checkmat::detail {
namespace {

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
}

/// The length of the group separator that `text` starts with, or 0.
std::size_t separator_length(std::string_view text, char mark) {
  // The last three are the no-break space, its narrow form, and the typographic apostrophe.
  for (const std::string_view separator :
       {mark == '.' ? "," : ".", " ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x99"}) {
    if (text.starts_with(separator)) return separator.size();
  }
  return 0;
}

}  // namespace

std::optional<double> spelled_number(std::string_view text, char mark) {
  const bool percent = text.ends_with('%');
  if (percent) text = text.substr(0, text.substr(0, text.size() - 1).find_last_not_of(' ') + 1);
  std::string plain = text.starts_with('-') ? "-" : "";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.starts_with('-')) return {};

  std::size_t digits = leading_digits(text);
  const bool may_be_grouped = digits >= 1 && digits <= 3 && text[0] != '0';
  for (;; digits = 3) {
    plain += text.substr(0, digits);
    text.remove_prefix(digits);
    const std::size_t separator = may_be_grouped ? separator_length(text, mark) : 0;
    if (separator == 0) break;
    text.remove_prefix(separator);
    if (leading_digits(text) != 3) return {};
  }
  if (text.starts_with(mark)) {
    plain += '.';
    text.remove_prefix(1);
  }
  if (text.find_first_of(".,") != std::string_view::npos) return {};
  plain += text;

  double value = 0;
  const auto [stop, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc{} || stop != plain.data() + plain.size() || !std::isfinite(value)) return {};
  return percent ? value / 100 : value;
}

}  // namespace checkmat::detail
