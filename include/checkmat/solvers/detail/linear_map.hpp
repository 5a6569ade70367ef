#pragma once

// What PCG asks of an operator or a preconditioner that it cannot fuse into its own kernel.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/check/detail/finding.hpp>
#include <checkmat/check/detail/strike_draw.hpp>
#include <checkmat/core/report.hpp>
#include <checkmat/solvers/detail/fault_log.hpp>

namespace checkmat::detail {

/// One q = A·p or z = M⁻¹r, on vectors in the back end's memory. The digest of a vector v is Σ Key{i}.of(vᵢ).
template <Real T>
struct Application {
  const T* in = nullptr;
  Digest in_digest = 0;  ///< as it was written
  T* out = nullptr;
  Strikes strikes{};        ///< armed for this step, and with the map's first stage
  FaultLog* log = nullptr;  ///< for cleared suspicions, and faults that are repaired on the spot
  Size iteration = 0;
  bool decisive = false;  ///< the outcome of the solve may rest on it
};

struct Applied {
  Finding fault{};    ///< if there is one, the output is of no use and the solve rolls back
  Digest digest = 0;  ///< of the output, as it was written
};

/// Why no solve can begin with a preconditioner.
struct Obstacle {
  Outcome outcome = Outcome::breakdown;
  std::string message;
  const void* plan = nullptr;  ///< the SparsePlan that the outcome is about
};

/// With checking off, no member reports a fault and the digests mean nothing.
template <Real T>
class LinearMap {
 public:
  LinearMap() = default;
  LinearMap(const LinearMap&) = delete;
  LinearMap(LinearMap&&) = delete;
  LinearMap& operator=(const LinearMap&) = delete;
  LinearMap& operator=(LinearMap&&) = delete;
  virtual ~LinearMap() = default;

  [[nodiscard]] virtual Index rows() const = 0;

  /// Those of the context that it runs on.
  [[nodiscard]] virtual const Settings& settings() const = 0;

  /// Called before each solve, to catch up with what the caller has changed.
  virtual std::optional<Obstacle> prepare(FaultLog& log) = 0;

  /// Blocks. It writes nothing that the next application reads, so a replay gives the same bits.
  virtual Applied apply(const Application<T>& application) = 0;

  /// Before an outcome is given: looks for a lasting fault, which its applications may have repeated unseen.
  virtual Finding confirm(const Strikes& strikes) = 0;

  /// Repairs its stored data, and adds what was damaged.
  virtual void scrub(std::vector<Finding>& damage) = 0;

  /// A solve has failed, perhaps from damage beyond repair: prepare() should make again what it can.
  virtual void distrust() = 0;

  /// Adds what it offers to the injector. Its hooks take the stages from `first_stage` on.
  virtual void offer(std::vector<Target>& targets, int first_stage) = 0;

  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
};

}  // namespace checkmat::detail
