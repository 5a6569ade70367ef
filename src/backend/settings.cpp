#include <string>
#include <string_view>

#include <checkmat/backend/detail/settings.hpp>

namespace checkmat::detail {

void Settings::announce(std::string_view operation, const Finding& finding, Size iteration) const {
  if (!on_event) return;
  on_event({.operation = std::string{operation},
            .site = finding.site,
            .action = finding.action,
            .persistent = finding.persistent,
            .row = finding.evidence == Evidence::wrong_rows ? finding.place : -1,
            .iteration = iteration,
            .gap = finding.gap,
            .threshold = finding.threshold,
            .uuid = uuid,
            .message = describe(finding)});
}

}  // namespace checkmat::detail
