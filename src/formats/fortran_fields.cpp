#include "fortran_fields.hpp"

#include <algorithm>
#include <optional>
#include <string>

#include "io/fields.hpp"

namespace checkmat::detail {
namespace {

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

/// Takes a number of up to four digits, but only if `suffix` follows it.
std::optional<Size> take_number(std::string_view& text, std::string_view suffix = "") {
  std::string_view rest = text;
  Size number = 0;
  for (int digits = 0; digits < 4 && !rest.empty() && is_digit(rest.front()); ++digits) {
    number = number * 10 + (rest.front() - '0');
    rest.remove_prefix(1);
  }
  if (rest.size() == text.size() || !take(rest, suffix)) return std::nullopt;
  text = rest;
  return number;
}

/// `text` is in lower case, without blanks, commas or the outer parentheses.
std::optional<FortranFormat> parse_format(std::string_view text) {
  FortranFormat format;
  const bool negative_scale = take(text, "-");
  format.scale = take_number(text, "p").value_or(0) * (negative_scale ? -1 : 1);
  format.per_line = take_number(text).value_or(1);
  const bool grouped = take(text, "(");
  if (grouped) {
    format.skip = take_number(text, "x").value_or(0);
    format.scale = take_number(text, "p").value_or(format.scale);
  }
  const bool is_integer = take(text, "i");
  const auto take_letters = [&](std::string_view letters) { return take(text, letters); };
  if (!is_integer &&
      !std::ranges::any_of(std::initializer_list{"es", "en", "e", "d", "f", "g"}, take_letters)) {
    return std::nullopt;
  }
  format.width = take_number(text).value_or(0);
  if (take(text, ".")) format.decimals = take_number(text).value_or(0);
  if (take(text, "e") && !take_number(text)) return std::nullopt;
  if (is_integer) format.decimals = format.scale = 0;
  if (text != (grouped ? ")" : "") || format.per_line < 1 || format.width < 1) return std::nullopt;
  return format;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace

FortranFormat take_format(std::string_view& line, const char* what, const LineReader& reader) {
  line = trim(line);
  if (!line.starts_with('(')) reader.fail(std::string{"the Fortran format of the "} + what + " is missing");
  std::size_t length = 1;
  int depth = 1;
  for (; depth > 0 && length < line.size(); ++length) {
    depth += static_cast<int>(line[length] == '(') - static_cast<int>(line[length] == ')');
  }
  std::string text = lower_case(line.substr(1, length - 2));
  std::erase_if(text, [](char c) { return is_blank(c) || c == ','; });
  const auto format = depth == 0 ? parse_format(text) : std::nullopt;
  if (!format) {
    reader.fail("the Fortran format " + quote(line.substr(0, length)) + " of the " + what +
                " is not one repeated field, such as (16I5) or (1P,4E20.12)");
  }
  line.remove_prefix(length);
  return *format;
}

// Fortran's fields are fixed columns, and may touch. Other writers declare one width and print another, but
// leave blanks between numbers. So blanks decide if they give the right number of fields, else columns do.
void FortranFields::split_line() {
  std::string_view line;
  while (trim(line).empty()) {
    if (!reader_->next(line)) reader_->fail(std::string{"the file is truncated: a "} + what_ + " is missing");
  }
  const auto count = static_cast<std::size_t>(std::min(left_, format_.per_line));
  left_ -= static_cast<Size>(count);
  taken_ = 0;
  fields_.clear();
  for (Fields words{line, *reader_}; !words.done();) fields_.push_back(words.word());
  const auto is_cut_at_exponent = [](std::string_view word) {
    return word.ends_with('E') || word.ends_with('D');
  };
  if (fields_.size() == count && std::ranges::none_of(fields_, is_cut_at_exponent)) return;

  fields_.clear();
  const auto width = static_cast<std::size_t>(format_.skip + format_.width);
  while (fields_.size() < count) {
    fields_.push_back(trim(line.substr(0, width)));
    line.remove_prefix(std::min(width, line.size()));
  }
}

std::string_view FortranFields::next() {
  if (taken_ == fields_.size()) split_line();
  return fields_[taken_++];
}

Size FortranFields::integer(Size low, Size high) { return parse_integer(next(), what_, low, high, *reader_); }

double FortranFields::real() {
  const std::string_view field = next();
  const bool has_point = field.find('.') != std::string_view::npos;
  const bool has_blank = field.find(' ') != std::string_view::npos;
  if (has_point && !has_blank && format_.scale == 0) return parse_real(field, *reader_);

  // Old compilers write 1.5E+03 as 1.5E 03. A blank anywhere else means that the columns are out of line.
  std::string text = lower_case(field);
  const std::size_t exponent_at = std::min(text.find_first_of("edq+-", 1), text.size());
  if (exponent_at + 1 < text.size() && text[exponent_at + 1] == ' ') text[exponent_at + 1] = '+';
  if (text.empty() || (!is_digit(text.back()) && text.back() != '.')) return parse_real(field, *reader_);

  const bool has_exponent = exponent_at < text.size();
  const Size shift = (has_point ? 0 : format_.decimals) + (has_exponent ? 0 : format_.scale);
  if (shift == 0) return parse_real(text, *reader_);
  Size exponent = 0;
  if (has_exponent) {
    const std::size_t digits_at = text.find_first_not_of("edq", exponent_at);
    exponent = parse_integer(std::string_view{text}.substr(digits_at), "exponent", -9999, 9999, *reader_);
  }
  return parse_real(text.substr(0, exponent_at) + "e" + std::to_string(exponent - shift), *reader_);
}

}  // namespace checkmat::detail
