#include <algorithm>
#include <cstddef>

#include "commands.hpp"
#include "figures.hpp"
#include "input.hpp"

namespace checkmat::cli {
namespace {

/// The columns of each row are sorted.
double element(const CsrMatrix<double>& a, std::size_t row, std::size_t column) {
  const auto end = a.columns.begin() + a.offsets[row + 1];
  const auto found = std::lower_bound(a.columns.begin() + a.offsets[row], end, static_cast<Index>(column));
  if (found == end || std::cmp_not_equal(*found, column)) return 0;
  return a.values[static_cast<std::size_t>(found - a.columns.begin())];
}

bool is_symmetric(const CsrMatrix<double>& a) {
  if (a.rows != a.cols) return false;
  std::size_t i = 0;
  for (std::size_t k = 0; k < a.values.size(); ++k) {
    while (std::cmp_greater_equal(k, a.offsets[i + 1])) ++i;
    if (a.values[k] != element(a, static_cast<std::size_t>(a.columns[k]), i)) return false;
  }
  return true;
}

}  // namespace

Exit info(const Options& options, Console& console) {
  const auto a = load_matrix<double>(options.matrix, console);
  Size longest_row = 0;
  for (std::size_t i = 1; i < a.offsets.size(); ++i)
    longest_row = std::max(longest_row, a.offsets[i] - a.offsets[i - 1]);
  Json summary = figures(a.rows, a.cols, a.values);
  summary.update(
      {{"stored_entries", a.values.size()}, {"longest_row", longest_row}, {"symmetric", is_symmetric(a)}});
  console.result(summary);
  return Exit::usable;
}

}  // namespace checkmat::cli
