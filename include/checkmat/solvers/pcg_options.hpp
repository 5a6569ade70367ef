#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// A solve as it stands at a check. Rollbacks are not seen here: the iteration never falls.
struct PcgProgress {
  Size iteration = 0;
  double residual_norm = 0;  ///< ‖b − Ax‖₂, recomputed; with checking off, mostly the recurrence's
  double relative_residual = 0;
};

/// A solve has converged when the recomputed ‖b − Ax‖₂ ≤ max(rtol·‖b‖₂, atol).
struct PcgOptions {
  std::optional<double> rtol{};  ///< 1e-8 in FP64 and 1e-5 in FP32 if unset
  double atol = 0;
  std::optional<Size> max_iterations{};  ///< max(1000, 10·n) if unset
  int check_interval = 50;  ///< iterations between snapshots, 1 to 10,000: the most that a fault costs
  bool record_history = false;
  std::function<bool(const PcgProgress&)> on_progress{};  ///< called at each check; false ends the solve
};

/// Where one solve saves its progress, and looks for it when it starts.
struct PcgCheckpoints {
  std::filesystem::path folder{};

  /// The iterations between two saves. If unset, a save comes at the first check after one second, or after
  /// 20 times what the last one took, whichever is longer.
  std::optional<Size> every{};

  int keep = 3;  ///< the newest checkpoints that stay on disk, 1 to 1000

  /// Joins what the solver can tell of the problem by itself. Name a CustomOperator's parameters here.
  std::string identity{};
};

}  // namespace checkmat
