#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// Where a fault strikes, or where one was found.
enum class Site : std::uint8_t {
  compute,         ///< a value inside a kernel
  output,          ///< a result, before its check
  matrix_value,    ///< a stored value of the matrix
  matrix_index,    ///< a stored column, row or offset of the matrix
  vector,          ///< a solver's vector, between steps
  scalar,          ///< a solver's scalar or inner product
  preconditioner,  ///< the preconditioner's stored data
  snapshot,        ///< the state that a solver rolls back to
  checksum,        ///< a checksum, digest or parity word
  factor,          ///< a stored factor, or an update that waits for its supernode's parent
  halo,            ///< the elements of a vector that one rank sends to another
  reduction,       ///< a rank's share of a sum over all ranks, or the result
};

/// What was done about a fault.
enum class Action : std::uint8_t {
  replayed,     ///< the same code ran again
  recomputed,   ///< an independent kernel replaced the wrong elements
  restored,     ///< stored data was rebuilt from parity or a copy
  rolled_back,  ///< a solver went back to its last verified snapshot, or all replicas started again
  gave_up,      ///< nothing helped: the status is `failed`
  outvoted,     ///< two replicas agreed against a third
};

/// One detected fault.
struct Event {
  /// "gemm", "spmv", "pcg", "amg-setup", "scrub", "cholesky-factor", "cholesky-solve" or "redundant"
  std::string operation;
  Site site = Site::compute;
  Action action = Action::replayed;
  bool persistent = false;  ///< it came back when the work was done again
  Size row = -1;            ///< the first wrong row or element; −1 if the check does not locate the fault
  Size col = -1;            ///< in a dense product, the column of the first wrong element; otherwise −1
  Size batch = -1;          ///< in a dense product, the matrix that holds it; otherwise −1
  Size elements = 0;        ///< a dense product's wrong elements, or the supernodes done again; otherwise 0
  Size iteration = -1;      ///< −1 outside a solver
  double gap = 0;           ///< what the check measured; 0 for an exact digest
  double threshold = 0;     ///< what the check allowed; 0 for an exact digest
  std::string uuid;         ///< the GPU's, or "cpu"
  std::string message;      ///< the finding, in a sentence
};

/// Called on the thread that reads the report, once for each fault.
using EventHandler = std::function<void(const Event&)>;

[[nodiscard]] std::string_view to_string(Site site);
[[nodiscard]] std::string_view to_string(Action action);

}  // namespace checkmat
