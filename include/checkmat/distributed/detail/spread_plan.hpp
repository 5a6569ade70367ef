#pragma once

// A rank's part of a distributed matrix. None of this needs MPI; it is compiled into each back end's library.

#include <cstddef>
#include <memory>
#include <vector>

#include <checkmat/formats/csr.hpp>
#include <checkmat/ops/detail/sparse_plan.hpp>
#include <checkmat/solvers/detail/spread_matrix.hpp>

namespace checkmat::detail {

/// Each message of a halo ends with its digest, in this many elements.
inline constexpr Index halo_trailer = 2;

/// Which elements travel. The ghosts are the other ranks' elements of x that this one reads, by rising
/// column.
struct HaloPattern {
  std::vector<Index> sent_rows;
  std::vector<Index> sent_starts{0};   ///< where each neighbour's begin, and where the last end
  std::vector<Index> ghost_starts{0};  ///< the same for the ghosts
  std::vector<Index> boundary_rows;    ///< those that read a ghost, rising
};

template <Real T>
struct RankPart {
  CsrMatrix<T> block;     ///< the entries in this rank's own columns
  CsrMatrix<T> boundary;  ///< the others: boundary rows by ghosts
  HaloPattern halo;
  RankPlace place;
  Digest pattern = 0;  ///< of the offsets and the columns, as they were given
};

/// All of its members are called inside Peers::together().
template <Real T>
class SpreadPlan : public SpreadMatrix<T> {
 public:
  /// y = α·A·x + β·y. The status is `failed` only after the retries.
  virtual Report multiply(T alpha, const T* x, T beta, T* y) = 0;

  /// Takes the boundary of a part with the same pattern.
  virtual void update(const RankPart<T>& part) = 0;

  /// A checked copy of the block, on the host.
  [[nodiscard]] virtual CsrMatrix<double> block_copy() = 0;
};

/// `direct` says that the peers can send from, and receive into, the back end's memory.
template <Backend B, Real T>
[[nodiscard]] std::shared_ptr<SpreadPlan<T>> make_spread_plan(const std::shared_ptr<SparsePlan<B, T>>& block,
                                                              const std::shared_ptr<Peers>& peers,
                                                              const RankPart<T>& part, bool direct);

}  // namespace checkmat::detail
