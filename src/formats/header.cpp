#include "header.hpp"

#include <string>

#include "memory.hpp"

namespace checkmat::detail {
namespace {

// Rows cost memory and time whether or not the file holds anything for them. Beyond these two numbers
// together, a wrong size line is far likelier than a real matrix.
constexpr Size many_rows = Size{1} << 26U;
constexpr Size max_rows_per_entry = 1000;

/// The peak while reading; for a sparse matrix, with room for the two vectors of a product.
double bytes_needed(const Header& header, bool sparse) {
  const double rows = header.rows;
  const double cols = header.cols;
  const auto entries = static_cast<double>(header.entries);
  const bool general = header.symmetry == Symmetry::general;
  const double dense = 8 * rows * cols;
  if (header.array) return dense + (general ? 0 : 8 * entries) + (sparse ? 1.5 * dense + 8 * rows : 0);
  const double assembly = 16 * entries + 12 * entries * (general ? 1 : 2) + 8 * rows;
  return assembly + (sparse ? 8 * (rows + cols) : dense);
}

}  // namespace

void require_plausible(const Header& header, double least_bytes, ReadTarget target,
                       const LineReader& reader) {
  const std::string shape = std::to_string(header.rows) + " x " + std::to_string(header.cols);
  const std::string promise =
      "the header promises a " + shape + " matrix with " + std::to_string(header.entries) + " entries";
  const auto refuse = [&](const std::string& cause) { reader.fail_at(reader.line_number(), cause); };
  if (header.symmetry != Symmetry::general && header.rows != header.cols) {
    refuse("a symmetric or skew-symmetric matrix must be square, but this one is " + shape);
  }
  if (target == ReadTarget::vector && header.rows != 1 && header.cols != 1) {
    refuse("a vector must be n x 1 or 1 x n, but this matrix is " + shape);
  }
  if (least_bytes > reader.max_bytes()) {
    refuse(promise + ", more than the file can hold: it is truncated, or the header is wrong");
  }
  const bool sparse = target == ReadTarget::sparse || (target == ReadTarget::as_stored && !header.array);
  if (const auto shortfall = memory_shortfall(bytes_needed(header, sparse))) {
    refuse(promise + ", which " + *shortfall);
  }
  if (sparse && header.rows > many_rows && header.entries < header.rows / max_rows_per_entry) {
    refuse(promise + ": nearly all of its memory would go to empty rows");
  }
}

}  // namespace checkmat::detail
