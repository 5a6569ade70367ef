#pragma once

#include <concepts>
#include <type_traits>

#include <checkmat/check/detail/finding.hpp>
#include <checkmat/check/detail/strike.hpp>
#include <checkmat/ops/detail/encoding.hpp>

namespace checkmat::detail {

/// A row's sums, as the injector leaves them.
template <Real T>
CHECKMAT_SHARED RowSums<T> struck(const Strikes& strikes, Index row, RowSums<T> product) {
  if (strikes.count > 0) [[unlikely]] {
    const T misled = strikes.hit(Hook::operand, row, product.value);
    if (to_bits(misled) != to_bits(product.value))
      product = {misled, greatest(product.magnitude, std::fabs(misled)), product.norm, T{0.75} * misled};
    product.value = strikes.hit(Hook::row_sum, row, product.value);
  }
  return product;
}

/// Adds the rows of A·x to `tally.checksum` and hands them to finish(tally, i, (A·x)ᵢ, xᵢ, load(i)), where xᵢ
/// is valid for a `Square` matrix, and in a checked sweep if it exists. Beside the traffic of a plain product
/// it reads c once; xᵢ comes from the cache, where its neighbours' rows put it. The columns past the last row
/// are left to add_last_columns().
template <Format F, bool Checked, bool Square, Real T, Tally Sums, std::invocable<Index> Load,
          std::invocable<Sums&, Index, T, T, std::invoke_result_t<Load, Index>> Finish>
CHECKMAT_SHARED void checksummed_sweep(Team auto& team, const EncodedMatrix<T>& a, const T* x,
                                       const Strikes& strikes, Sums& tally, Load&& load, Finish&& finish) {
  struct Loaded {
    T column_sum;
    T x;
    std::invoke_result_t<Load, Index> extra;
  };
  const Digest share = team.template sweep<F, Checked>(
      a.layout, x, tally,
      [&](Index row) {
        const bool paired = Square || (Checked && row < a.layout.cols);
        return Loaded{Checked && paired ? a.column_sums[row] : T{0}, paired ? x[row] : T{0}, load(row)};
      },
      [&](Sums& sums, Index row, const RowSums<T>& computed, const Loaded& loaded) {
        const RowSums<T> product = struck(strikes, row, computed);
        sums.checksum.add_row(row, product);
        sums.checksum.add_column(loaded.column_sum, loaded.x);
        finish(sums, row, product.value, loaded.x, loaded.extra);
      });
  tally.checksum.add_matrix(share - (Checked && team.leader() ? *a.digest : 0));
}

/// Adds the columns from `first` on to `tally.checksum`, and shows see(tally, j, xⱼ) each.
template <Real T, Tally Sums>
CHECKMAT_SHARED void add_last_columns(Team auto& team, const EncodedMatrix<T>& a, const T* x, Index first,
                                      Sums& tally, std::invocable<Sums&, Index, T> auto&& see) {
  struct Loaded {
    T column_sum;
    T x;
  };
  team.stream(
      greatest(a.layout.cols - first, 0), tally,
      [&](Index j) { return Loaded{a.column_sums[first + j], x[first + j]}; },
      [&](Sums& sums, Index j, const Loaded& loaded) {
        sums.checksum.add_column(loaded.column_sum, loaded.x);
        see(sums, first + j, loaded.x);
      });
}

/// Whether the merged checksum of a product raises no suspicion.
template <Real T>
CHECKMAT_SHARED bool checksum_passes(Team auto& team, const EncodedMatrix<T>& a, const Strikes& strikes,
                                     Checksum<true> checksum) {
  checksum.gap = strikes.hit(Hook::checksum, 0, checksum.gap);
  checksum.total = strikes.hit(Hook::checksum, 1, checksum.total);
  const double chain =
      team.longest_chain(greatest<Size>(Size{a.layout.rows} << a.layout.lane_bits, a.layout.cols));
  return checksum.template passes<T>(a.row_variance, chain);
}

template <Real T>
CHECKMAT_SHARED Finding digest_finding(const EncodedMatrix<T>& a) {
  return {.evidence = a.borrowed ? Evidence::borrowed_matrix : Evidence::matrix_digest,
          .site = Site::matrix_value};
}

}  // namespace checkmat::detail
