#pragma once

#include <memory>
#include <memory_resource>
#include <string>
#include <string_view>

#include <checkmat/check/detail/finding.hpp>
#include <checkmat/check/injector.hpp>
#include <checkmat/core/event.hpp>

namespace checkmat::detail {

/// What every back end knows about itself, and what the user has asked of it.
struct Settings {
  std::string name;
  std::string description;
  std::string uuid;

  bool checking = true;
  int max_retries = 3;
  EventHandler on_event;
  std::shared_ptr<Injector> injector;

  /// Hands a finding to the user's handler, if there is one.
  void announce(std::string_view operation, const Finding& finding, Size iteration = -1) const;
};

/// What compiled code keeps in a runtime, made on first use, so that only its users link to the vendor's
/// libraries. None of it may keep the runtime alive.
struct Attachments {
  std::shared_ptr<void> blas;
  std::shared_ptr<void> gemm_plan;
};

/// A runtime's memory, for the buffers of its attachments.
[[nodiscard]] inline std::shared_ptr<std::pmr::memory_resource> unowned(std::pmr::memory_resource* memory) {
  return {std::shared_ptr<void>{}, memory};
}

/// How many threads run a plan's programs. It depends on the device and the sizes alone, so results repeat.
struct Shape {
  int blocks = 1;   ///< the parts of a reduction: GPU blocks, or CPU threads
  int threads = 1;  ///< in each block
};

}  // namespace checkmat::detail
