#include <string_view>
#include <utility>

#include <checkmat/formats/matrix_file.hpp>

#include "assembly.hpp"
#include "io/fields.hpp"
#include "io/line_reader.hpp"
#include "parsers.hpp"

namespace checkmat {
namespace {

using detail::LineReader;
using detail::ReadTarget;

DenseMatrix<double> parse_plain_column(LineReader& reader) {
  std::vector<double> values;
  for (auto fields = next_fields(reader); !fields.done(); fields = next_fields(reader)) {
    if (std::ssize(values) == detail::max_dimension) reader.fail("more than 2147483647 numbers");
    values.push_back(fields.real());
    fields.expect_done("a file without a %%MatrixMarket banner must have one number a line");
  }
  if (values.empty()) reader.fail("the file holds no numbers");
  const auto rows = static_cast<Index>(values.size());
  return {.rows = rows, .cols = 1, .values = std::move(values)};
}

detail::StoredMatrix parse(const std::filesystem::path& path, ReadTarget target) {
  LineReader reader{path};
  const std::string_view start = reader.peek();
  if (start.empty()) reader.fail("the file is empty");
  if (detail::is_matrix_market(start)) return parse_matrix_market(reader, target);
  if (detail::is_harwell_boeing(start)) return parse_harwell_boeing(reader, target);
  if (start.find('\0') != std::string_view::npos) {
    reader.fail_at(
        1, "not ASCII or UTF-8 text: convert UTF-16 to UTF-8, and unpack any archive other than gzip");
  }
  // A line that starts with %% is a misspelt banner, whose size line must not pass for a value.
  const bool may_be_column =
      (target == ReadTarget::dense || target == ReadTarget::vector) && !start.starts_with("%%");
  if (may_be_column) return parse_plain_column(reader);
  reader.fail_at(1,
                 "no Harwell-Boeing header, and no banner such as '%%MatrixMarket matrix coordinate real "
                 "general': found " +
                     detail::quote(start.substr(0, start.find_first_of("\r\n"))));
}

DenseMatrix<double> parse_dense(const std::filesystem::path& path, ReadTarget target) {
  detail::StoredMatrix stored = parse(path, target);
  if (const auto* sparse = std::get_if<CsrMatrix<double>>(&stored)) return detail::to_dense(*sparse);
  return std::get<DenseMatrix<double>>(std::move(stored));
}

}  // namespace

CsrMatrix<double> read_matrix(const std::filesystem::path& path) {
  detail::StoredMatrix stored = parse(path, ReadTarget::sparse);
  if (const auto* dense = std::get_if<DenseMatrix<double>>(&stored)) return detail::to_sparse(*dense);
  return std::get<CsrMatrix<double>>(std::move(stored));
}

DenseMatrix<double> read_dense(const std::filesystem::path& path) {
  return parse_dense(path, ReadTarget::dense);
}

std::vector<double> read_vector(const std::filesystem::path& path) {
  return parse_dense(path, ReadTarget::vector).values;
}

std::variant<CsrMatrix<double>, DenseMatrix<double>> read_as_stored(const std::filesystem::path& path) {
  return parse(path, ReadTarget::as_stored);
}

}  // namespace checkmat
