#pragma once

#include <string>

#include <checkmat/ops/detail/audit.hpp>
#include <checkmat/solvers/detail/accord.hpp>
#include <checkmat/solvers/detail/linear_map.hpp>

namespace checkmat::detail {

/// The accurate sums over other ranks' columns, for the few rows that have such entries.
struct BoundarySums {
  const Index* rows = nullptr;  ///< rising
  const AccurateRow* sums = nullptr;
  Index count = 0;

  CHECKMAT_SHARED void add_to(AccurateRow& exact, Index row) const {
    Index low = 0;
    for (Index high = count; low < high;) {
      const Index middle = low + (high - low) / 2;
      if (rows[middle] < row) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low < count && rows[low] == row) exact.merge(sums[low]);
  }
};

/// Where a rank's rows lie in a matrix that several ranks hold, and what its set-up found.
struct RankPlace {
  Size first_row = 0;
  Size global_rows = 0;
  std::string asymmetry{};  ///< an entry between two ranks that differs from its mirror; empty if none does
};

/// One rank's rows of a matrix, as PCG sees them. Every rank must call apply() at the same step. The square
/// block on the diagonal is a SparsePlan, which scrub() and offer() leave to their caller.
template <Real T>
class SpreadMatrix : public LinearMap<T> {
 public:
  [[nodiscard]] virtual Peers& peers() const = 0;
  [[nodiscard]] virtual const RankPlace& place() const = 0;

  /// A digest of the entries outside the block.
  [[nodiscard]] virtual Digest content() const = 0;

  /// For the input of the latest apply().
  [[nodiscard]] virtual BoundarySums boundary_sums() = 0;

  /// Until Peers::together() returns, `strikes` also reach the reductions, whose faults go to `log`.
  virtual void watch(FaultLog& log, const Strikes& strikes) = 0;

  /// Returns this rank's part in the fault just agreed on. A halo that was wrong before it left is
  /// its sender's fault, though a neighbour found it.
  [[nodiscard]] virtual Finding blame(Accord& accord) = 0;
};

}  // namespace checkmat::detail
