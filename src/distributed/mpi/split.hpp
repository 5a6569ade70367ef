#pragma once

// The work of a set-up that a rank does alone.

#include <string>
#include <vector>

#include <checkmat/distributed/detail/spread_plan.hpp>
#include <checkmat/distributed/mpi/rows.hpp>

#include "parcels.hpp"

namespace checkmat::detail {

/// The first row of each rank, and then the number of rows.
class Partition {
 public:
  Partition(std::vector<Size> firsts, int rank) : firsts_{std::move(firsts)}, rank_{rank} {}

  [[nodiscard]] std::size_t ranks() const { return firsts_.size() - 1; }
  [[nodiscard]] Size first() const { return firsts_[static_cast<std::size_t>(rank_)]; }
  [[nodiscard]] Size last() const { return firsts_[static_cast<std::size_t>(rank_) + 1]; }
  [[nodiscard]] Size rows() const { return firsts_.back(); }
  [[nodiscard]] std::size_t owner(Size row) const;

 private:
  std::vector<Size> firsts_;
  int rank_;
};

/// Throws InvalidArgument for arrays that are not CSR. Gives the digest of their pattern.
template <Real T>
[[nodiscard]] Digest validated_pattern(const mpi::CsrRowsView<T>& rows);

/// Fills the part's two matrices and its boundary rows. Gives the ghosts' columns, by their owners.
template <Real T>
[[nodiscard]] Parcels split_rows(const mpi::CsrRowsView<T>& rows, const Partition& partition,
                                 RankPart<T>& part);

/// Each entry of the boundary, for the owner of its column: row, column, value and the size of its row.
template <Real T>
[[nodiscard]] Parcels boundary_entries(const RankPart<T>& part, const Parcels& ghosts,
                                       const Partition& partition);

/// Compares the others' entries with their mirrors among one's own. Empty if they match.
template <Real T>
[[nodiscard]] std::string first_asymmetry(const Parcels& own, const Parcels& others);

}  // namespace checkmat::detail
