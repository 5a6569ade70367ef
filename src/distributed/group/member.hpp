#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <checkmat/core/error.hpp>

#include "distributed/group/room.hpp"

namespace checkmat::detail::group {

/// What a member did in the current call.
struct Log {
  Size panels = 0;
  Size suspicions_cleared = 0;
  bool unchecked = false;     ///< one of those panels has no verdict
  std::vector<Event> events;  ///< one for each fault
  bool retired_by_last_event = false;
  std::string refusal;  ///< why it takes no part
};

struct Member {
  std::shared_ptr<Port> port;
  double share = 1;
  Size max_workspace_bytes = 0;
  std::optional<std::string> retirement{};  ///< the reason
  Room room{};
  Log log{};

  /// For a fault that the product's own check did not find.
  void note(Site site, std::string message, Place place = {-1, -1, -1}) {
    log.events.push_back({.operation = "gemm",
                          .site = site,
                          .row = place.row,
                          .col = place.col,
                          .batch = place.batch,
                          .uuid = port->settings().uuid,
                          .message = std::move(message)});
  }

  void retire_for_last_event(const std::string& circumstance) {
    log.retired_by_last_event = true;
    retirement = circumstance + ": " + log.events.back().message;
  }

  /// An error of the device counts as a fault. Any other, such as a lack of memory, only retires the member.
  void retire_for(const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const DeviceError& device_error) {
      note(Site::compute, device_error.what());
      retire_for_last_event("an error of the device");
    } catch (const std::exception& other) {
      retirement = other.what();
    } catch (...) {
      retirement = "an exception of unknown type";
    }
  }
};

}  // namespace checkmat::detail::group
