#pragma once

#include <string_view>

#include <checkmat/formats/csr.hpp>

namespace checkmat::detail {

/// The rows from `first` up to `last`.
struct RowRange {
  Index first = 0;
  Index last = 0;
};

/// One of several nearly equal runs of rows.
struct EvenShare {
  int part = 0;
  int parts = 1;

  [[nodiscard]] RowRange of(Index rows) const {
    return {static_cast<Index>(Size{rows} * part / parts),
            static_cast<Index>(Size{rows} * (part + 1) / parts)};
  }
};

/// A share of model_problem(spec), with the whole matrix's column numbers.
[[nodiscard]] CsrMatrix<double> model_part(std::string_view spec, EvenShare share);

}  // namespace checkmat::detail
