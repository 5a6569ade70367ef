#pragma once

#include <cmath>
#include <cstdint>

#include <checkmat/check/detail/checksum.hpp>
#include <checkmat/check/detail/parity.hpp>
#include <checkmat/formats/detail/sparse_layout.hpp>
#include <checkmat/ops/detail/row_fold.hpp>
#include <checkmat/ops/detail/survey.hpp>

namespace checkmat::detail {

/// A matrix with all that its products are checked against.
template <Real T>
struct EncodedMatrix {
  SparseLayout<T> layout;
  T* column_sums = nullptr;  ///< c = Aᵀw
  Digest* digest = nullptr;  ///< what a sweep of the intact matrix adds up to
  Parity parity;             ///< over these two and, unless it is borrowed, the matrix
  double row_variance = 0;
  bool borrowed = false;
};

/// Finds the weights and the digest of a matrix. It takes them from the product's own sweep, whose row norms
/// are thus the same to the last bit.
template <Real T, Format F>
struct Weigh {
  struct Result {
    Digest digest = 0;
    CHECKMAT_SHARED void merge(const Result& other) { digest += other.digest; }
  };

  SparseLayout<T> a;  ///< with cols = 0, so that no x is read
  double* weights;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Nothing nothing;
    const T* no_x = nullptr;
    const Digest share = team.template sweep<F, true>(
        a, no_x, nothing, [](Index) { return Nothing{}; },
        [&](Nothing&, Index row, const RowSums<T>& sums, Nothing) {
          weights[row] = row_weight(row, sums.norm);
        });
    return team.reduce(Result{share});
  }
};

/// Forms c = Aᵀw without a transpose and without floating-point atomics: each column is summed in 63-bit
/// fixed point below its largest term, in two integers, so the order of the additions does not matter.
template <Real T>
struct Encode {
  struct Result {
    Digest content = 0;  ///< the sum of entry_digest()
    CHECKMAT_SHARED void merge(const Result& other) { content += other.content; }
  };

  /// Zero on entry.
  struct Column {
    std::uint64_t peak;  ///< the high word of the largest term
    std::uint64_t high;
    std::uint64_t low;

    /// The power of two that brings the largest term just under 2³¹.
    [[nodiscard]] CHECKMAT_SHARED int shift() const { return 1053 - static_cast<int>(peak >> 20); }
  };

  EncodedMatrix<T> a;
  Digest digest;
  const double* weights;
  Column* columns;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    for_each_term(team, [&](Column& column, double term) {
      team.atomic_max(&column.peak, high_word(std::fabs(term)));
    });
    team.sync();
    for_each_term(team, [&](Column& column, double term) {
      const double scaled = std::scalbn(term, column.shift());
      const double whole = std::rint(scaled);
      team.atomic_add(&column.high, static_cast<std::uint64_t>(static_cast<Size>(whole)));
      team.atomic_add(&column.low, static_cast<std::uint64_t>(static_cast<Size>((scaled - whole) * 0x1p32)));
    });
    team.sync();
    team.for_each(a.layout.cols, [&](Size j) {
      const Column column = columns[j];
      const double sum = static_cast<double>(static_cast<Size>(column.high)) +
                         static_cast<double>(static_cast<Size>(column.low)) * 0x1p-32;
      a.column_sums[j] = static_cast<T>(std::scalbn(sum, -column.shift()));
    });
    if (team.leader()) *a.digest = digest;

    Result result;
    const auto rows = fold_rows<Result>(team, a.layout, [](Result& sum, Size row, Index j, T value) {
      sum.content += entry_digest(row, j, value);
    });
    team.for_each(a.layout.rows, [&](Size row) { result.merge(rows(row)); });
    result = team.reduce(result);
    a.parity.seal(team);
    return result;
  }

 private:
  /// A term that is not finite is left out: its row is in doubt in every product anyway.
  CHECKMAT_SHARED void for_each_term(Team auto& team, std::invocable<Column&, double> auto&& visit) const {
    const auto rows = fold_rows<Nothing>(team, a.layout, [&](Nothing&, Size row, Index j, T value) {
      if (const double term = weights[row] * static_cast<double>(value); is_finite(term))
        visit(columns[j], term);
    });
    team.for_each(a.layout.rows, [&](Size row) { rows(row); });
  }
};

}  // namespace checkmat::detail
