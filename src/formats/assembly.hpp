#pragma once

#include <vector>

#include <checkmat/formats/csr.hpp>
#include <checkmat/formats/dense.hpp>

#include "header.hpp"
#include "io/line_reader.hpp"

namespace checkmat::detail {

struct Entry {
  Index row;
  Index column;
  double value;
};

/// Collects the entries of a sparse file, counted from 0 and within the header's shape, and builds the CSR.
class Assembly {
 public:
  Assembly(const Header& header, const LineReader& reader);

  /// Takes an entry from the reader's current line.
  void add(Index row, Index column, double value) {
    if (header_.symmetry != Symmetry::general && row < column) upper_lines_.push_back(reader_->line_number());
    entries_.push_back({.row = row, .column = column, .value = value});
  }

  /// For formats that give the values after the indices.
  [[nodiscard]] std::vector<Entry>& entries() { return entries_; }

  /// Mirrors a stored triangle, sorts each row and sums duplicates in the order they came.
  [[nodiscard]] CsrMatrix<double> finish() const;

 private:
  void require_one_triangle() const;

  Header header_;
  const LineReader* reader_;
  std::vector<Entry> entries_;
  std::vector<Size> upper_lines_;  ///< of a symmetric file's entries above the diagonal
};

/// Drops the zeros.
[[nodiscard]] CsrMatrix<double> to_sparse(const DenseMatrix<double>& dense);

/// `sparse` has no duplicates.
[[nodiscard]] DenseMatrix<double> to_dense(const CsrMatrix<double>& sparse);

}  // namespace checkmat::detail
