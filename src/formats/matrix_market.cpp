#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "assembly.hpp"
#include "io/fields.hpp"
#include "memory.hpp"
#include "parsers.hpp"

namespace checkmat::detail {
namespace {

constexpr std::string_view banner_word = "matrixmarket";

/// The line from its first character that is neither blank nor %.
std::string_view after_percents(std::string_view line) {
  return line.substr(std::min(line.find_first_not_of(" \t\r\f%"), line.size()));
}

bool is_banner(std::string_view line) {
  const std::string_view text = after_percents(line);
  return text.size() < line.size() && line[line.size() - text.size() - 1] == '%' &&
         lower_case(text.substr(0, banner_word.size())) == banner_word;
}

std::string keyword(Fields& banner, const std::string& what, std::initializer_list<std::string_view> known,
                    const LineReader& reader) {
  const std::string_view word = banner.word();
  std::string lower = lower_case(word);
  if (std::ranges::find(known, lower) != known.end()) return lower;
  std::string cause =
      word.empty() ? "the banner ends before its " + what : "unknown " + what + " " + quote(word);
  cause += "; expected one of:";
  for (const std::string_view name : known) cause.append(" ").append(name);
  reader.fail(cause);
}

/// Reads the banner into `header`. True for the `vector` object, an extension with one index an entry.
bool parse_banner(LineReader& reader, Header& header) {
  std::string_view line;
  while (reader.next(line) && !is_banner(line)) {
  }
  Fields banner{after_percents(line), reader};
  keyword(banner, "first word", {banner_word}, reader);
  const std::string object = keyword(banner, "object", {"matrix", "vector"}, reader);
  header.array = keyword(banner, "format", {"coordinate", "array"}, reader) == "array";
  const std::string field = keyword(
      banner, "field", {"real", "double", "integer", "unsigned-integer", "pattern", "complex"}, reader);
  if (field == "complex") reader.fail("complex matrices are not supported");
  header.pattern = field == "pattern";
  if (header.array && header.pattern) reader.fail("an array cannot be a pattern: it has no indices");
  const std::string symmetry =
      keyword(banner, "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"}, reader);
  if (symmetry != "general")
    header.symmetry = symmetry == "skew-symmetric" ? Symmetry::skew : Symmetry::symmetric;
  banner.expect_done("the banner ends with the symmetry");
  return object == "vector";
}

void parse_size_line(LineReader& reader, bool one_index, Header& header) {
  Fields sizes = next_fields(reader);
  if (sizes.done()) reader.fail("the file ends before its size line");
  const Size rows = sizes.integer("number of rows", 0, max_dimension);
  const Size cols = one_index ? 1 : sizes.integer("number of columns", 0, max_dimension);
  header.rows = static_cast<Index>(rows);
  header.cols = static_cast<Index>(cols);
  if (!header.array) {
    header.entries = sizes.integer("number of entries", 0, max_entries);
  } else if (header.symmetry == Symmetry::general) {
    header.entries = rows * cols;
  } else {
    header.entries = rows * (header.symmetry == Symmetry::skew ? rows - 1 : rows + 1) / 2;
  }
  sizes.expect_done(header.array ? "an array's size line has rows and columns only"
                                 : "the size line has rows, columns and entries");
}

[[noreturn]] void fail_truncated(const LineReader& reader, const Header& header, Size so_far) {
  reader.fail("the file is truncated: it ends after " + std::to_string(so_far) + " of the " +
              std::to_string(header.entries) + " entries that the header promises");
}

void expect_end(LineReader& reader, const Header& header) {
  if (!next_fields(reader).done()) {
    reader.fail("more entries than the " + std::to_string(header.entries) + " that the header promises");
  }
}

CsrMatrix<double> parse_coordinates(LineReader& reader, const Header& header, bool one_index) {
  Assembly assembly{header, reader};
  for (Size k = 0; k < header.entries; ++k) {
    Fields fields = next_fields(reader);
    if (fields.done()) fail_truncated(reader, header, k);
    const Size row = fields.integer("row index", 1, header.rows);
    const Size column = one_index ? 1 : fields.integer("column index", 1, header.cols);
    const double value = header.pattern ? 1 : fields.real();
    fields.expect_done(header.pattern ? "an entry of a pattern has no value" : "an entry has one value");
    if (header.symmetry == Symmetry::skew && row == column && value != 0) {
      reader.fail("a skew-symmetric matrix cannot have a nonzero on its diagonal");
    }
    assembly.add(static_cast<Index>(row - 1), static_cast<Index>(column - 1), value);
  }
  expect_end(reader, header);
  return assembly.finish();
}

/// `triangle` is the lower one, column by column; without the diagonal if the matrix is skew.
std::vector<double> mirror(const std::vector<double>& triangle, std::size_t n, bool skew) {
  std::vector<double> full(n * n);
  auto value = triangle.begin();
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = skew ? j + 1 : j; i < n; ++i, ++value) {
      full[i + j * n] = *value;
      full[j + i * n] = skew ? -*value : *value;
    }
  }
  return full;
}

DenseMatrix<double> parse_array(LineReader& reader, const Header& header) {
  // Several values on a line may be a row, and would be read as a column. Only a vector is safe from that.
  const bool is_vector = header.rows == 1 || header.cols == 1;
  std::vector<double> values;
  reserve_large(values, header.entries);
  while (std::ssize(values) < header.entries) {
    Fields fields = next_fields(reader);
    if (fields.done()) fail_truncated(reader, header, std::ssize(values));
    values.push_back(fields.real());
    while (is_vector && !fields.done() && std::ssize(values) < header.entries)
      values.push_back(fields.real());
    fields.expect_done(is_vector ? "more values than the header promises"
                                 : "an array has one value a line, column by column");
  }
  expect_end(reader, header);
  if (header.symmetry != Symmetry::general) {
    values = mirror(values, static_cast<std::size_t>(header.rows), header.symmetry == Symmetry::skew);
  }
  return {.rows = header.rows, .cols = header.cols, .values = std::move(values)};
}

}  // namespace

bool is_matrix_market(std::string_view start) {
  for (; !start.empty(); start.remove_prefix(start.find('\n') + 1)) {
    const std::string_view line = start.substr(0, start.find('\n'));
    if (is_banner(line)) return true;
    const std::string_view text{std::ranges::find_if_not(line, is_blank), line.end()};
    if (!text.empty() && !text.starts_with('%') && !text.starts_with('#')) break;
  }
  return false;
}

StoredMatrix parse_matrix_market(LineReader& reader, ReadTarget target) {
  Header header;
  const bool one_index = parse_banner(reader, header);
  parse_size_line(reader, one_index, header);
  const int indices = one_index ? 1 : 2;
  const int fields = (header.array ? 0 : indices) + (header.pattern ? 0 : 1);
  require_plausible(header, 2.0 * fields * static_cast<double>(header.entries), target, reader);
  if (header.array) return parse_array(reader, header);
  return parse_coordinates(reader, header, one_index);
}

}  // namespace checkmat::detail
