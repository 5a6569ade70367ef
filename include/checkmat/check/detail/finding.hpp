#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <checkmat/core/detail/qualifiers.hpp>
#include <checkmat/core/event.hpp>

namespace checkmat::detail {

/// The check that found a fault.
enum class Evidence : std::uint8_t {
  none,
  wrong_rows,       ///< rows of a product differ from their accurate recomputation
  stored_data,      ///< parity found damage
  matrix_digest,    ///< the matrix was read wrongly, and parity found no damage
  borrowed_matrix,  ///< a borrowed matrix does not match its digest
  vector_digest,    ///< a vector was read differently from how it was written
  right_hand_side,  ///< b changed during the solve
  arithmetic,       ///< a vector update or a quotient failed its identity
  inner_product,    ///< an inner product differs from its shadow
  callable,         ///< the caller's code gave another result when it was replayed
  factor,           ///< a Cholesky factor that preconditions found a fault of its own
  set_up,           ///< a step of a preconditioner's set-up failed its check
  message,          ///< what passed between ranks does not match its digest
};

/// An Event as a kernel can write it.
struct Finding {
  Evidence evidence = Evidence::none;
  Site site = Site::compute;
  Action action = Action::replayed;
  bool persistent = false;
  Size place = -1;  ///< the row for `wrong_rows`, the word for `stored_data`
  double gap = 0;
  double threshold = 0;

  [[nodiscard]] CHECKMAT_SHARED explicit operator bool() const { return evidence != Evidence::none; }

  /// Becomes the first finding that it is shown. A further one means that the fault has come back.
  CHECKMAT_SHARED void note(const Finding& finding) {
    if (finding && *this) persistent = true;
    if (finding && !*this) *this = finding;
  }
};

/// The finding in a sentence.
[[nodiscard]] std::string describe(const Finding& finding);

}  // namespace checkmat::detail
