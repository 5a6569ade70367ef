// Harwell-Boeing and Rutherford-Boeing files: a title, the number of lines in each block, the type and
// sizes, the Fortran formats, and then the matrix in compressed columns, counted from 1.

#include <cstddef>
#include <string>
#include <vector>

#include "assembly.hpp"
#include "fortran_fields.hpp"
#include "io/fields.hpp"
#include "parsers.hpp"

namespace checkmat::detail {
namespace {

constexpr std::size_t type_length = 3;

std::string_view header_line(LineReader& reader) {
  std::string_view line;
  if (!reader.next(line)) reader.fail("the file is truncated: it ends inside the header");
  return line;
}

/// Harwell-Boeing has a fifth count, for right-hand sides, and then one more line of header.
bool parse_line_counts(LineReader& reader) {
  Fields counts{header_line(reader), reader};
  for (int block = 0; block < 3; ++block) counts.integer("number of lines", 0, max_entries);
  counts.word();
  return !counts.done() && counts.integer("number of right-hand-side lines", 0, max_entries) > 0;
}

Header parse_type_and_sizes(LineReader& reader, ReadTarget target) {
  Fields fields{header_line(reader), reader};
  const std::string type = lower_case(fields.word());
  if (type.at(0) == 'c') reader.fail("complex matrices are not supported");
  if (type.at(2) == 'e') reader.fail("elemental (unassembled) matrices are not supported");
  Header header;
  header.pattern = type[0] == 'p' || type[0] == 'q';
  if (type[1] == 's' || type[1] == 'h') header.symmetry = Symmetry::symmetric;
  if (type[1] == 'z') header.symmetry = Symmetry::skew;
  header.rows = static_cast<Index>(fields.integer("number of rows", 0, max_dimension));
  header.cols = static_cast<Index>(fields.integer("number of columns", 0, max_dimension));
  header.entries = fields.integer("number of entries", 0, max_entries);
  const double numbers = header.cols + static_cast<double>(header.entries) * (header.pattern ? 1 : 2);
  require_plausible(header, numbers, target, reader);
  return header;
}

std::vector<Size> parse_pointers(LineReader& reader, const FortranFormat& format, const Header& header) {
  FortranFields fields{reader, format, Size{header.cols} + 1, "column pointer"};
  const Size last = header.entries + 1;
  std::vector<Size> pointers{fields.integer(1, 1)};
  for (Index column = 0; column < header.cols; ++column)
    pointers.push_back(fields.integer(pointers.back(), last));
  if (pointers.back() != last) {
    reader.fail("the column pointers cover " + std::to_string(pointers.back() - 1) +
                " entries, but the header promises " + std::to_string(header.entries));
  }
  return pointers;
}

}  // namespace

bool is_harwell_boeing(std::string_view start) {
  for (int line = 0; line < 2; ++line) start.remove_prefix(start.find('\n') + 1);
  while (!start.empty() && is_blank(start.front())) start.remove_prefix(1);
  if (start.size() <= type_length || !is_blank(start[type_length])) return false;
  const std::string type = lower_case(start.substr(0, type_length));
  const auto among = [](char c, std::string_view letters) {
    return letters.find(c) != std::string_view::npos;
  };
  return among(type[0], "ripqc") && among(type[1], "urshz") && among(type[2], "ae");
}

CsrMatrix<double> parse_harwell_boeing(LineReader& reader, ReadTarget target) {
  header_line(reader);  // the title
  const bool has_right_hand_sides = parse_line_counts(reader);
  const Header header = parse_type_and_sizes(reader, target);
  std::string_view formats = header_line(reader);
  const FortranFormat pointer_format = take_format(formats, "column pointers", reader);
  const FortranFormat index_format = take_format(formats, "row indices", reader);
  const FortranFormat value_format =
      header.pattern ? FortranFormat{} : take_format(formats, "values", reader);
  if (has_right_hand_sides) header_line(reader);

  const std::vector<Size> pointers = parse_pointers(reader, pointer_format, header);
  Assembly assembly{header, reader};
  FortranFields rows{reader, index_format, header.entries, "row index"};
  for (std::size_t column = 0; column + 1 < pointers.size(); ++column) {
    for (Size k = pointers[column]; k < pointers[column + 1]; ++k) {
      assembly.add(static_cast<Index>(rows.integer(1, header.rows) - 1), static_cast<Index>(column), 1);
    }
  }
  FortranFields values{reader, value_format, header.entries, "value"};
  for (Entry& entry : assembly.entries()) {
    if (!header.pattern) entry.value = values.real();
    if (header.symmetry == Symmetry::skew && entry.row == entry.column && entry.value != 0) {
      reader.fail("a skew-symmetric matrix cannot have a nonzero on its diagonal");
    }
  }
  reader.verify_gzip();
  return assembly.finish();
}

}  // namespace checkmat::detail
