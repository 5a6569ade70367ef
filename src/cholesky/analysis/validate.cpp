#include "cholesky/analysis/validate.hpp"

#include <atomic>
#include <limits>
#include <string>

#include <checkmat/core/error.hpp>

#include "cholesky/analysis/parallel.hpp"

namespace checkmat::detail {
namespace {

using std::to_string;

void validate_offsets(std::span<const Size> offsets, Size entries) {
  if (offsets.empty()) throw InvalidArgument{"matrix.offsets", "is empty, and needs one more than the rows"};
  if (offsets.front() != 0 || offsets.back() != entries) {
    throw InvalidArgument{"matrix.offsets",
                          "run from " + to_string(offsets.front()) + " to " + to_string(offsets.back()) +
                              ", and must run from 0 to the number of entries, " + to_string(entries)};
  }
  for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
    if (offsets[i + 1] < offsets[i] || offsets[i + 1] > entries) {
      throw InvalidArgument{"matrix.offsets", "row " + to_string(i) + " runs from " + to_string(offsets[i]) +
                                                  " to " + to_string(offsets[i + 1]) +
                                                  ", which is backwards or out of range"};
    }
  }
}

[[noreturn]] void refuse_column(Index row, Index column, Index rows) {
  const std::string subject = "row " + to_string(row) + " has a column, " + to_string(column) + ", that is ";
  if (column < 0 || column >= rows) {
    throw InvalidArgument{"matrix.columns",
                          subject + "not one of the " + to_string(rows) + ", counted from 0"};
  }
  throw InvalidArgument{"matrix.columns",
                        subject + (column > row ? "above the diagonal, and triangle is lower"
                                                : "below the diagonal, and triangle is upper")};
}

}  // namespace

void validate_entries(Size entries, std::string_view what) {
  constexpr Size most = std::numeric_limits<Index>::max();
  if (entries <= most) return;
  throw InvalidArgument{"matrix", "has " + to_string(entries) + " " + std::string{what} +
                                      ", and a factorisation takes at most " + to_string(most)};
}

bool validate_pattern(std::span<const Size> offsets, std::span<const Index> columns, Triangle triangle,
                      int threads) {
  validate_offsets(offsets, std::ssize(columns));
  validate_entries(std::ssize(columns), "entries");
  const auto rows = static_cast<Index>(offsets.size() - 1);
  std::atomic<bool> all_ascend = true;
  for_ranges(rows, threads, [&](Index begin, Index end, int) {
    bool ascend = true;
    for (Index i = begin; i < end; ++i) {
      const Index lowest = triangle == Triangle::upper ? i : 0;
      const Index highest = triangle == Triangle::lower ? i : rows - 1;
      Index previous = -1;
      for (const Index j : columns.subspan(offsets[i], offsets[i + 1] - offsets[i])) {
        if (j < lowest || j > highest) refuse_column(i, j, rows);
        if (j <= previous) ascend = false;
        previous = j;
      }
    }
    if (!ascend) all_ascend = false;
  });
  return all_ascend;
}

}  // namespace checkmat::detail
