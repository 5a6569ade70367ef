#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <checkmat/power/device.hpp>
#include <checkmat/power/governor_options.hpp>
#include <checkmat/power/indices.hpp>

namespace checkmat {
namespace detail {
class Controller;
}

/// The cluster over the time since the previous step.
struct Observations {
  /// The devices that are present. One that is left out has vanished, until it is listed again.
  std::vector<DeviceObservation> devices{};
  /// The work that waits now. If unset there is always more, and the devices run as fast as the cap allows.
  std::optional<double> backlog{};
  std::optional<double> arrived{};    ///< new work; if unset, it follows from the backlog and the work done
  std::optional<double> elapsed_s{};  ///< if unset, the period; on the first step, 0
};

struct DeviceDecision {
  std::string id;
  int state = parked_state;   ///< an index into the device's states
  double limit_w = 0;         ///< that state's; when parked, the lowest state's
  double share = 0;           ///< of the cluster's work; the shares sum to 1 if any device can work
  double duty = 0;            ///< the fraction of the time in which it may be busy
  bool waking = false;        ///< it has a state, but no share yet
  bool quarantined = false;   ///< it is parked for its faults
  bool stale = false;         ///< it gives no power reading, so the cap allows for its worst case
  bool stuck = false;         ///< it has not obeyed, so it is planned for in the state that it reports
  bool unresponsive = false;  ///< it is parked for a while, because it does not wake or finishes no work

  [[nodiscard]] bool parked() const { return state == parked_state; }
};

/// How a decision came about. Where several apply, it is the last of them.
enum class DecisionBasis : std::uint8_t {
  optimised,
  stale_sensor,     ///< optimised, with the worst case assumed for some devices
  fallback,         ///< the optimiser found no plan: the lowest states, and as many parked as the cap needs
  cap_unreachable,  ///< even the least power is over the cap, and that is what was chosen
};

[[nodiscard]] std::string_view to_string(DecisionBasis basis);

struct Decision {
  std::vector<DeviceDecision> devices;  ///< in the order of the observations
  DecisionBasis basis = DecisionBasis::optimised;
  GovernorIndices indices;
  double objective = 0;  ///< F, the indices' max_entropy

  // Predictions.
  double load = 0;             ///< work per second that will arrive
  double capacity = 0;         ///< work per second that can be done now
  double power_w = 0;          ///< the mean over the horizon
  double power_bound_w = 0;    ///< at full duty, with the models' uncertainty: what is held under the cap
  double relative_hazard = 0;  ///< the mean over the devices
};

/// Model predictive control of a cluster's speed, power and reliability. It touches no hardware and reads no
/// clock, so the same observations give the same decisions. Use it from one thread at a time.
/// Bad arguments throw InvalidArgument, and change nothing.
class Governor {
 public:
  static constexpr Size max_devices = 65'536;

  explicit Governor(const std::vector<PowerDevice>& devices, const GovernorOptions& options = {});
  Governor(const Governor&) = delete;
  Governor(Governor&& other) noexcept;
  Governor& operator=(const Governor&) = delete;
  Governor& operator=(Governor&& other) noexcept;
  ~Governor();

  /// Learns from the observations, and decides what holds until the next step.
  [[nodiscard]] Decision step(const Observations& observations);

  /// From the next step on. An empty value lifts the cap.
  void set_cap(std::optional<double> cap_w);

  void add_device(const PowerDevice& device);

  /// Forgets a device, with its model and its faults.
  void remove_device(const std::string& id);

  /// The device's figures as they have been identified so far.
  [[nodiscard]] PowerDevice model(const std::string& id) const;

  [[nodiscard]] const GovernorOptions& options() const;

 private:
  std::unique_ptr<detail::Controller> controller_;
};

}  // namespace checkmat
