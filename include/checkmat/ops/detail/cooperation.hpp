#pragma once

// A cooperative product: CPU threads sum the COO part while the back end sums the ELL part.
//
//   back end   GatherColumns ─┬─ SumHeads ──────────────────────┬─ Product, which takes over
//   CPU                       └─ download ── SumRows ── upload ─┘
//
// One checksum covers both. On a suspicion the back end settles it alone, from its own copy of the COO part.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <checkmat/check/detail/strike_draw.hpp>
#include <checkmat/ops/detail/product.hpp>
#include <checkmat/ops/detail/stored_matrix.hpp>

namespace checkmat {
class Cpu;
class Cuda;
}  // namespace checkmat

namespace checkmat::detail {

/// Packs the elements of x that the COO part uses.
template <Real T>
struct GatherColumns {
  using Result = Nothing;

  Strikes strikes;
  const Index* columns;
  Index count;
  const T* x;
  Index cols;
  T* packed;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    strikes.begin_step(team);
    team.for_each(count, [&](Size k) { packed[k] = x[least(greatest(columns[k], 0), cols - 1)]; });
    return {};
  }
};

/// Finishes the rows without tails, and leaves the heads of the others in their slots. The old y has been
/// saved.
template <Real T>
struct SumHeads : ProductArguments<T> {
  using Result = Nothing;

  SparseLayout<T> heads;           ///< the matrix, with no tails
  const Digest* digest = nullptr;  ///< of a sweep over `heads`
  Checksum<true>* checksum = nullptr;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    struct Sums {
      Checksum<true> checksum;
      CHECKMAT_SHARED void merge(const Sums& other) { checksum.merge(other.checksum); }
    };
    struct Loaded {
      T before;
      std::uint32_t tail;
    };
    const SparseLayout<T>& whole = this->a.layout;
    Sums sums;
    const Digest share = team.template sweep<Format::hyb, true>(
        heads, this->x, sums,
        [&](Index row) { return Loaded{this->beta == 0 ? T{0} : this->old_y[row], whole.tail_of(row)}; },
        [&](Sums& tally, Index row, const RowSums<T>& head, const Loaded& loaded) {
          if (loaded.tail != no_slot) {
            whole.tails.template slot<RowSums<T>>(loaded.tail) = head;
            tally.checksum.add_matrix(
                Key{loaded.tail}.of(row + 1));  // the kernel that takes over subtracts it
            return;
          }
          const RowSums<T> product = struck(this->strikes, row, head);
          tally.checksum.add_row(row, product);
          this->store(tally.checksum, row, product.value, loaded.before);
        });
    sums.checksum.add_matrix(share - (team.leader() ? *digest : 0));
    add_last_columns(team, this->a, this->x, 0, sums, [](Sums&, Index, T) {});
    sums = team.reduce(sums);
    if (team.leader()) *checksum = sums.checksum;
    return {};
  }
};

/// Writes the sums of each row of a CSR matrix, and returns what its digest is off by.
template <Real T>
struct SumRows {
  struct Result {
    Digest excess = 0;
    CHECKMAT_SHARED void merge(const Result& other) { excess += other.excess; }
  };

  EncodedMatrix<T> a;
  const T* x;
  const T* norms;  ///< as the back end sums them: one other last bit could change a row's weight
  RowSums<T>* sums;

  CHECKMAT_SHARED Result operator()(Team auto& team) const {
    Nothing nothing;
    const Digest share = team.template sweep<Format::csr, true>(
        a.layout, x, nothing, [&](Index row) { return norms[row]; },
        [&](Nothing&, Index row, const RowSums<T>& found, T norm) {
          sums[row] = {found.value, found.magnitude, norm, found.shadow};
        });
    return team.reduce(Result{share - (team.leader() ? *a.digest : 0)});
  }
};

/// The CPU's share of a matrix, and the traffic with it. The code is in src/ops/cooperation.hpp.
template <Real T>
class CooperationPlan {
 public:
  CooperationPlan() = default;
  CooperationPlan(const CooperationPlan&) = delete;
  CooperationPlan(CooperationPlan&&) = delete;
  CooperationPlan& operator=(const CooperationPlan&) = delete;
  CooperationPlan& operator=(CooperationPlan&&) = delete;
  virtual ~CooperationPlan() = default;

  /// Enqueues all but the last kernel, and returns what that one takes over.
  virtual Handover<T> begin(const ProductArguments<T>& arguments) = 0;

  /// Takes the COO part from the matrix again, into the same memory. Blocks.
  virtual void refresh() = 0;

  /// Adds the CPU's copy of the COO part.
  virtual void offer(std::vector<Target>& targets) const = 0;

  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

/// The matrix must be HYB with tails, and outlive the result.
template <Real T>
[[nodiscard]] std::unique_ptr<CooperationPlan<T>> make_cooperation(StoredMatrix<Cpu, T>& matrix);

template <Real T>
[[nodiscard]] std::unique_ptr<CooperationPlan<T>> make_cooperation(StoredMatrix<Cuda, T>& matrix);

}  // namespace checkmat::detail
