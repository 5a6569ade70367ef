#pragma once

#include <functional>
#include <optional>

#include <checkmat/core/types.hpp>

namespace checkmat {

/// A solve as it stands at a check. Rollbacks are not seen here: the iteration never falls.
struct Progress {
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
  std::function<bool(const Progress&)> on_progress{};  ///< called at each check; false ends the solve
};

}  // namespace checkmat
