#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/core/report.hpp>

namespace checkmat {

/// How the panels of C reach the members of a DeviceGroup.
enum class GroupSchedule : std::uint8_t {
  fixed,     ///< each does its share, so fault-free results repeat bit for bit
  stealing,  ///< one that has done its share takes panels from the others
};

struct GroupOptions {
  GroupSchedule schedule = GroupSchedule::fixed;

  /// The most rows and columns of a panel, and the most terms that one step adds to it. If unset, they follow
  /// from the shapes and the number of members. The members' memory may make them fewer.
  std::optional<Size> panel{};
};

struct GroupMemberOptions {
  /// Its part of the panels, relative to the others': 1 for a GPU and 1/32 for a CPU if unset.
  std::optional<double> share{};

  /// The most that the group takes from the context's memory, at least 2 MiB. If unset, a quarter of a GPU's
  /// memory, or 1 GiB for a CPU.
  std::optional<Size> max_workspace_bytes{};
};

/// What one member did in one call.
struct GroupMemberReport {
  std::string name{};  ///< its context's
  Size panels = 0;     ///< those that it wrote to C
  Size faults_detected = 0;
  bool retired = false;  ///< in this call or an earlier one
  std::string reason{};  ///< why it is retired, or why it could take no part in this product
};

struct [[nodiscard]] GroupReport {
  Status status = Status::unchecked;
  Size faults_detected = 0;
  Size suspicions_cleared = 0;
  std::vector<GroupMemberReport> members{};  ///< in the order in which they were added

  /// Whether C may be used: any status but `failed`.
  [[nodiscard]] bool ok() const { return status != Status::failed; }
};

}  // namespace checkmat
