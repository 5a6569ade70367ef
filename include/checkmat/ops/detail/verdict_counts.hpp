#pragma once

#include <checkmat/core/detail/qualifiers.hpp>
#include <checkmat/core/report.hpp>

namespace checkmat::detail {

/// How a plan's asynchronous products have ended, counted where the kernels run.
struct VerdictCounts {
  Size products = 0;
  Size corrected = 0;
  Size failed = 0;
  Size unchecked = 0;
  Size cleared = 0;
  Size findings = 0;

  CHECKMAT_SHARED void add(Status status, Size suspicions_cleared) {
    ++products;
    if (status == Status::corrected) ++corrected;
    if (status == Status::failed) ++failed;
    if (status == Status::unchecked) ++unchecked;
    cleared += suspicions_cleared;
  }
};

}  // namespace checkmat::detail
