#pragma once

// All that the library writes: to standard error, and to the log.

#include <string>
#include <string_view>

#include "gemm/ledger.hpp"
#include "preload/fate.hpp"
#include "preload/options.hpp"

namespace checkmat::detail::preload {

/// One line on standard error.
void say(std::string_view sentence);

/// Throws InvalidArgument if there is a log that cannot be written.
void require_writable_log(const Options& options);

/// Standard error hears of it only if `aloud`.
void write_fault(const Options& options, const GemmLedger::Finding& finding, const std::string& device,
                 bool aloud);

void write_warning(const Options& options, const std::string& message);
void write_summary(const Options& options, const Totals& totals);

}  // namespace checkmat::detail::preload
