#pragma once

// What PCG asks of a preconditioner that is more than a diagonal.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/check/digest.hpp>
#include <checkmat/check/finding.hpp>
#include <checkmat/check/strike_draw.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/solvers/detail/fault_log.hpp>

namespace checkmat::detail {

/// One z = M⁻¹r, on vectors in the back end's memory. The digest of a vector v is Σ Key{i}.of(vᵢ).
template <Real T>
struct Application {
  const T* r = nullptr;
  Digest r_digest = 0;  ///< as r was written
  T* z = nullptr;
  Strikes strikes{};        ///< already armed for this step
  FaultLog* log = nullptr;  ///< for cleared suspicions, and faults that are repaired on the spot
  Size iteration = 0;
};

struct Applied {
  Finding fault;        ///< if there is one, z is of no use and the solve rolls back
  Digest z_digest = 0;  ///< as z was written
};

/// Why no solve can begin with a preconditioner.
struct Obstacle {
  Outcome outcome = Outcome::breakdown;
  std::string message;
};

/// With checking off, no member reports a fault and the digests mean nothing.
template <Real T>
class PreconditionerPlan {
 public:
  PreconditionerPlan() = default;
  PreconditionerPlan(const PreconditionerPlan&) = delete;
  PreconditionerPlan(PreconditionerPlan&&) = delete;
  PreconditionerPlan& operator=(const PreconditionerPlan&) = delete;
  PreconditionerPlan& operator=(PreconditionerPlan&&) = delete;
  virtual ~PreconditionerPlan() = default;

  [[nodiscard]] virtual Index rows() const = 0;

  /// Those of the context that it runs on, which must be the solver's.
  [[nodiscard]] virtual const Settings& settings() const = 0;

  /// Called before each solve, to catch up with update_values().
  virtual std::optional<Obstacle> prepare() = 0;

  /// Blocks. It writes nothing that the next application reads, so a replay gives the same bits.
  virtual Applied apply(const Application<T>& application) = 0;

  /// Repairs all its stored data, and returns what was damaged.
  virtual std::vector<Finding> scrub() = 0;

  /// Adds what it offers to the injector. Its hooks take the stages from `first_stage` on.
  virtual void offer(std::vector<Target>& targets, int first_stage) = 0;

  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

}  // namespace checkmat::detail
