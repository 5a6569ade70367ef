#pragma once

// Keeps exceptions on this side of the C boundary.

#include <concepts>
#include <string_view>

#include <checkmat/c/base.h>
#include <checkmat/core/error.hpp>

namespace checkmat::c_api {

/// A function of the caller's returned an error.
class CallbackError : public Error {
 public:
  using Error::Error;
};

/// Gives `code`, and keeps `text` for checkmat_last_error().
[[nodiscard]] checkmat_error remember(checkmat_error code, std::string_view text);

/// In a catch block: gives the exception's code, and keeps its text for checkmat_last_error(). Only the
/// unwinding of a cancelled thread passes, since to stop that would abort the process.
[[nodiscard]] checkmat_error caught();

[[nodiscard]] checkmat_error guarded(std::invocable auto&& work) {
  try {
    work();
    return CHECKMAT_SUCCESS;
  } catch (...) {
    return caught();
  }
}

}  // namespace checkmat::c_api
