#pragma once

#include <string>

#include <checkmat/backend/detail/settings.hpp>

#include "gemm/verdict.hpp"

namespace checkmat::detail {

/// A verdict with a fault, as users hear of it.
[[nodiscard]] inline Event event_of(const GemmVerdict& verdict, const std::string& device) {
  const Size others = verdict.found.wrong - 1;
  const std::string wrong =
      "element (" + std::to_string(verdict.place.row) + ", " + std::to_string(verdict.place.col) +
      ") of a product" +
      (others > 0 ? " and " + std::to_string(others) + " more differ from their recomputation"
                  : " differs from its recomputation");
  return {.operation = "gemm",
          .site = verdict.old_lost ? Site::snapshot : Site::compute,
          .action = verdict.failed ? Action::gave_up : Action::recomputed,
          .persistent = verdict.persistent,
          .row = verdict.place.row,
          .col = verdict.place.col,
          .batch = verdict.place.batch,
          .elements = verdict.found.wrong,
          .gap = verdict.found.gap,
          .threshold = verdict.found.tolerance,
          .uuid = device,
          .message = verdict.old_lost ? "the saved copy of C does not match its digest" : wrong};
}

/// Hands a verdict with a fault to the user's handler, if there is one.
inline void announce(const Settings& settings, const GemmVerdict& verdict) {
  if (settings.on_event) settings.on_event(event_of(verdict, settings.uuid));
}

}  // namespace checkmat::detail
