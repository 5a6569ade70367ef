#include "table.hpp"

#include <algorithm>
#include <utility>

#include <checkmat/core/error.hpp>

#include "io/fields.hpp"
#include "spelled_number.hpp"

namespace checkmat::detail {
namespace {

constexpr int most_title_lines = 100;
constexpr std::size_t most_row_bytes = std::size_t{1} << 16U;

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  for (std::size_t size = 0; size != text.size();) {
    size = text.size();
    while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
    while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
    if (text.starts_with(no_break_space)) text.remove_prefix(2);
    if (text.ends_with(no_break_space)) text.remove_suffix(2);
  }
  return text;
}

/// "Time (s)" and "time_s" are one name.
std::string column_key(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char c) { return !is_digit(c) && (c < 'a' || c > 'z'); });
  return key;
}

/// A spreadsheet's errors, such as #N/A, #NV and ####, are data.
bool is_comment(std::string_view line, char delimiter) {
  if (!line.starts_with('#')) return false;
  if (line.size() < 3) return true;
  if (line.find_first_of("!/?") <= 6) return false;
  const std::string_view cell = line.substr(0, line.find(delimiter));
  const std::string_view rest = without_blanks(line.substr(std::min(cell.size() + 1, line.size())));
  const auto in_error = [](char c) { return c == '#' || c == '!' || c == '?' || (c >= 'A' && c <= 'Z'); };
  return cell.size() < 3 || !std::ranges::all_of(cell, in_error) || rest.empty() ||
         (!is_digit(rest[0]) && rest[0] != '"');
}

}  // namespace

Table::Table(const std::filesystem::path& path, std::vector<TableColumn> columns, const TableOptions& options,
             bool bare)
    : reader_{path}, columns_{std::move(columns)}, mark_{options.decimal_mark} {
  if (mark_ && *mark_ != '.' && *mark_ != ',') throw InvalidArgument{"decimal_mark", "must be '.' or ','"};
  std::string first;
  for (int lines = 0; lines < most_title_lines && read_line(); ++lines) {
    if (line_.find('\0') != std::string::npos)
      reader_.fail("this is not UTF-8 text; save a workbook or UTF-16 as CSV in UTF-8");
    for (const char delimiter : {'\t', ';', '|', ',', ' '}) {
      delimiter_ = delimiter;
      if (split() && (take_header() || (bare && first.empty() && take_bare_row()))) return;
    }
    if (first.empty() && !without_blanks(line_).starts_with('#')) first = line_;
  }
  std::string wanted;
  for (const TableColumn& column : columns_) {
    if (column.required) wanted.append(wanted.empty() ? "" : " and ").append(column.names[0]);
  }
  reader_.fail_at(0, "no header names the columns " + wanted +
                         (first.empty() ? ": the file has no rows" : "; it starts with " + quote(first)));
}

/// Passes over blank lines.
bool Table::read_line() {
  for (std::string_view line; reader_.next(line);) {
    if (line.size() > most_row_bytes) reader_.fail("the row is longer than 64 KiB");
    line_ = line;
    if (!without_blanks(line).empty()) return true;
  }
  return false;
}

/// False if a quote is left open.
bool Table::split() {
  fields_.assign(1, {});
  bool quoted = false;
  for (std::size_t k = 0; k < line_.size(); ++k) {
    const char c = line_[k];
    if (c == '"' && quoted && k + 1 < line_.size() && line_[k + 1] == '"') {
      fields_.back() += line_[++k];
    } else if (c == '"' && (quoted || without_blanks(fields_.back()).empty())) {
      quoted = !quoted;
    } else if (quoted || c != delimiter_) {
      fields_.back() += c;
    } else if (delimiter_ != ' ' || !fields_.back().empty()) {
      fields_.emplace_back();
    }
  }
  for (std::string& field : fields_) field = std::string{without_blanks(field)};
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
  return !quoted;
}

/// A quoted field may hold line breaks.
void Table::split_row() {
  const Size first = reader_.line_number();
  while (!split()) {
    std::string_view more;
    do {
      if (!reader_.next(more) || line_.size() > most_row_bytes)
        reader_.fail_at(first, "a quote is never closed");
      line_.append("\n").append(more);
    } while (more.find('"') == std::string_view::npos);
  }
}

bool Table::take_header() {
  if (delimiter_ == ' ' && !fields_.empty() && fields_[0] == "#") fields_.erase(fields_.begin());
  std::vector<std::string> keys;
  keys.reserve(fields_.size());
  for (const std::string& field : fields_) keys.push_back(column_key(field));
  places_.clear();
  for (const TableColumn& column : columns_) {
    auto found = keys.end();
    for (std::size_t k = 0; k < column.names.size() && found == keys.end(); ++k)
      found = std::ranges::find(keys, column_key(column.names[k]));
    if (found == keys.end() && column.required) return false;
    places_.push_back(found == keys.end() ? std::nullopt : std::optional<std::size_t>{found - keys.begin()});
  }
  // A title such as "load over time" is no header: with blanks between them, every word must be a column.
  const auto absent = static_cast<std::size_t>(std::ranges::count(places_, std::optional<std::size_t>{}));
  if (delimiter_ == ' ' && places_.size() - absent != keys.size()) return false;
  for (const std::optional<std::size_t>& place : places_) {
    if (place && std::ranges::count(keys, keys[*place]) > 1)
      reader_.fail("two columns are named " + quote(fields_[*place]));
  }
  header_ = fields_;
  width_ = fields_.size();
  return true;
}

bool Table::take_bare_row() {
  const auto is_number = [](const std::string& field) {
    return spelled_number(field, '.') || spelled_number(field, ',');
  };
  if (fields_.size() != columns_.size() || !std::ranges::all_of(fields_, is_number)) return false;
  places_.clear();
  for (width_ = 0; width_ < fields_.size(); ++width_) places_.emplace_back(width_);
  row_is_pending_ = true;
  return true;
}

bool Table::next() {
  if (std::exchange(row_is_pending_, false)) return true;
  while (read_line()) {
    if (is_comment(without_blanks(line_), delimiter_)) continue;
    split_row();
    if (fields_.empty() || fields_ == header_) continue;
    if (fields_.size() > width_) {
      reader_.fail("the row has " + std::to_string(fields_.size()) + " fields, but the table has " +
                   std::to_string(width_) + " columns; a field that holds the delimiter needs quotes");
    }
    return true;
  }
  reader_.verify_gzip();
  return false;
}

std::string_view Table::text(std::size_t column) const {
  const std::optional<std::size_t> place = places_[column];
  return place && *place < fields_.size() ? std::string_view{fields_[*place]} : std::string_view{};
}

std::string Table::key(std::size_t column) const {
  const std::optional<std::size_t> place = places_[column];
  return place && *place < header_.size() ? column_key(header_[*place]) : "";
}

TableNumber Table::number(std::size_t column) {
  const std::string_view word = text(column);
  const std::optional<double> point = mark_ == ',' ? std::nullopt : spelled_number(word, '.');
  const std::optional<double> comma = mark_ == '.' ? std::nullopt : spelled_number(word, ',');
  if (!point && !comma) {
    const std::string name{columns_[column].names[0]};
    if (word.empty()) reader_.fail("the " + name + " is missing");
    const bool other_mark = mark_ && spelled_number(word, mark_ == '.' ? ',' : '.');
    reader_.fail("the " + name + ' ' + quote(word) + " is not a finite number" +
                 (other_mark ? std::string{" with this file's decimal mark, '"} + *mark_ + "'" : ""));
  }
  if (!point || !comma) mark_ = point ? '.' : ',';
  if (point && comma && *point != *comma && doubt_line_ == 0) {
    doubt_line_ = reader_.line_number();
    doubt_ = word;
  }
  return {point.value_or(0), comma.value_or(0)};
}

char Table::decimal_mark() const {
  if (mark_) return *mark_;
  // Those who write a decimal comma save their tables with semicolons.
  if (doubt_line_ == 0 || (delimiter_ != ';' && doubt_.find(',') == std::string::npos)) return '.';
  reader_.fail_at(doubt_line_,
                  quote(doubt_) +
                      " may hold a decimal mark or group the thousands, and no other number shows "
                      "which; name the decimal mark (--decimal-mark)");
}

}  // namespace checkmat::detail
