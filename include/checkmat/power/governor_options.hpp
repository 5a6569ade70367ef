#pragma once

#include <optional>

#include <checkmat/core/types.hpp>
#include <checkmat/power/indices.hpp>

namespace checkmat {

struct GovernorOptions {
  std::optional<double> cap_w{};  ///< the set point, for all devices together; none if unset
  double deadline_s = 5;          ///< from the arrival of work to its completion
  double period_s = 1;            ///< between steps
  double horizon_s = 60;          ///< at least twice the longest wake_s

  /// Whether the caller keeps each device's busy time within DeviceDecision::duty. If not, the states alone
  /// must hold the cap.
  bool pacing = false;

  /// A load that may come without warning, in work per second. Enough devices stay awake for it, as they do
  /// for the largest surprise of the last hour or so.
  double standby_load = 0;

  double sharpness = 8;            ///< p in max_entropy
  double energy_tolerance = 0.02;  ///< the share of needless energy that makes the power index ½
  double hazard_tolerance = 0.03;  ///< the share of needless hazard that makes the reliability index ½
  bool reliability = true;         ///< whether that index counts
  WearModel wear{};

  double model_uncertainty = 0.3;  ///< how far a PowerDevice's figures may be off, as a fraction
  double stale_after_s = 3;        ///< without a power reading, or without obeying a decision

  /// A device loses its work when its recent faults number more than this, and gets it back at half as many.
  /// An uncorrected ECC error counts as a fault, and a corrected one as a hundredth of a fault.
  double tolerated_faults = 2;
  double fault_memory_s = 600;  ///< the count decays with this time constant

  /// About the most plans that one step may evaluate; a cluster that has no more is solved exactly. A count,
  /// unlike a time, keeps decisions repeatable.
  Size max_evaluations = 100'000;
};

}  // namespace checkmat
