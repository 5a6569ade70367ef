#pragma once

#include <cstdint>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/core/detail/team.hpp>
#include <checkmat/formats/detail/sparse_layout.hpp>

namespace checkmat::detail {

/// An entry's share of a digest that depends on neither the format nor the order.
template <Real T>
CHECKMAT_SHARED Digest entry_digest(Size row, Index column, T value) {
  return scramble(scramble((static_cast<std::uint64_t>(row) << 32) + static_cast<std::uint32_t>(column) + 1) ^
                  to_bits(value));
}

struct SurveyResult {
  Size bad_offsets = no_row;  ///< the first row whose offsets are out of order or range
  Size bad_column = no_row;   ///< the first row with a column out of range
  Size longest = 0;
  Size in_long_rows = 0;  ///< the entries in rows that are longer than a piece
  Digest pattern = 0;
  Digest content = 0;  ///< the sum of entry_digest()

  CHECKMAT_SHARED void merge(const SurveyResult& other) {
    bad_offsets = least(bad_offsets, other.bad_offsets);
    bad_column = least(bad_column, other.bad_column);
    longest = greatest(longest, other.longest);
    in_long_rows += other.in_long_rows;
    pattern += other.pattern;
    content += other.content;
  }
};

/// Validates CSR arrays and takes their measure.
template <Real T>
struct Survey {
  using Result = SurveyResult;

  SparseLayout<T> csr;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Result found;
    team.for_each(csr.rows, [&](Size row) {
      const Span span = csr.stored_span(row);
      if (span.begin < 0 || span.end < span.begin || span.end > csr.entries) {
        found.bad_offsets = least(found.bad_offsets, row);
      }
    });
    found = team.reduce(found);
    if (found.bad_offsets != no_row) return found;

    team.for_each(csr.rows, [&](Size row) {
      const Span span = csr.stored_span(row);
      found.longest = greatest(found.longest, span.size());
      found.pattern += Key{~row}.of(span.size());
      if (span.size() <= piece_entries) visit(found, row, span);
    });
    // A longer row that reaches into a run of a piece's length holds the run's first entry, or its last.
    team.for_each(divide_up(csr.entries, piece_entries), [&](Size run) {
      const Size begin = run * piece_entries;
      const Size end = least(begin + piece_entries, csr.entries);
      const Size first = row_at(begin);
      const Size last = row_at(end - 1);
      visit_if_long(found, first, {begin, end});
      if (last != first) visit_if_long(found, last, {begin, end});
    });
    return team.reduce(found);
  }

 private:
  [[nodiscard]] CHECKMAT_SHARED Size row_at(Size position) const {
    return last_start(csr.rows, position, [&](Size row) { return csr.offset(row); });
  }

  CHECKMAT_SHARED void visit_if_long(Result& found, Size row, const Span& run) const {
    const Span span = csr.stored_span(row);
    if (span.size() <= piece_entries) return;
    const Span share = span.clamped(run.begin, run.end, piece_entries);
    found.in_long_rows += share.size();
    visit(found, row, share);
  }

  CHECKMAT_SHARED void visit(Result& found, Size row, const Span& span) const {
    for (Size position = span.begin; position < span.end; ++position) {
      const Index column = csr.columns[position];
      found.pattern += Key{position}.of(column);
      found.content += entry_digest(row, column, csr.values[position]);
      if (!csr.has_column(column)) found.bad_column = least(found.bad_column, row);
    }
  }
};

}  // namespace checkmat::detail
