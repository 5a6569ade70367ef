#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <checkmat/power/files.hpp>

#include "io/line_reader.hpp"

namespace checkmat::detail {

struct TableColumn {
  std::vector<std::string_view> names;  ///< the first is the usual one; case and punctuation do not count
  bool required = true;
};

/// A number under each decimal mark, since a later row may be the first to show which the file uses.
struct TableNumber {
  double with_point = 0;
  double with_comma = 0;

  [[nodiscard]] double with(char mark) const { return mark == '.' ? with_point : with_comma; }
};

/// The rows of a CSV file. The header may follow a title, and tells the delimiter: a comma, semicolon, tab,
/// bar or blanks. Empty rows, # comments, repeats of the header and other columns are passed over.
class Table {
 public:
  /// A file whose first row holds just a number for each column needs no header, if `bare` allows it.
  Table(const std::filesystem::path& path, std::vector<TableColumn> columns, const TableOptions& options,
        bool bare);

  /// Moves to the next row. False at the end.
  bool next();

  [[nodiscard]] bool has(std::size_t column) const { return places_[column].has_value(); }
  [[nodiscard]] std::string_view text(std::size_t column) const;

  /// The letters and digits of the column's name in the header, in lower case. Empty without a header.
  [[nodiscard]] std::string key(std::size_t column) const;
  [[nodiscard]] TableNumber number(std::size_t column);

  /// After the last row. Fails if it matters and the file has not shown it.
  [[nodiscard]] char decimal_mark() const;

  [[nodiscard]] const LineReader& reader() const { return reader_; }

 private:
  bool read_line();
  bool split();
  void split_row();
  bool take_header();
  bool take_bare_row();

  LineReader reader_;
  std::vector<TableColumn> columns_;
  std::vector<std::optional<std::size_t>> places_;
  std::string line_;
  std::vector<std::string> fields_;
  std::vector<std::string> header_;
  std::size_t width_ = 0;
  char delimiter_ = ',';
  bool row_is_pending_ = false;
  std::optional<char> mark_;
  Size doubt_line_ = 0;  ///< of the first number that either mark can read, differently
  std::string doubt_;
};

}  // namespace checkmat::detail
