#pragma once

// A screen of several devices at once. It knows neither back ends nor precisions.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <checkmat/check/injector.hpp>
#include <checkmat/core/report.hpp>

namespace checkmat::cli {

/// One kind of checked product on one device, with room for two results.
class Workload {
 public:
  struct Done {
    Report report;
    Size checksums = 0;
    double flops = 0;
  };

  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Replaces the operands with those of this seed.
  virtual void draw(std::uint64_t seed) = 0;

  /// Multiplies them into result 0 or 1, under the injector if there is one.
  virtual Done multiply(std::size_t result, std::shared_ptr<Injector> injector) = 0;

  /// The words in which the two results differ.
  [[nodiscard]] virtual Size differences() = 0;
};

using Workloads = std::vector<std::unique_ptr<Workload>>;

/// A device that has been opened.
struct Rig {
  std::string description;
  std::string uuid;
  std::function<Workloads(EventHandler)> furnish;  ///< makes all that the device can run
};

/// A device to screen. `open` and all that follows from it run on a thread of their own.
struct Candidate {
  std::string name;
  std::function<Rig()> open;
};

struct ScreenPlan {
  double seconds = 60;  ///< of load; set-up does not count
  std::uint64_t seed = 1;
  std::optional<FaultOptions> rehearsal{};  ///< each workload is struck until it has found `count` faults
  double patience = 300;  ///< the seconds after which a device that finishes nothing has hung
};

struct ScreenTally {
  Size products = 0;
  Size checksums = 0;
  Size repeats = 0;  ///< pairs of results that were compared bit for bit
  Size transient = 0;
  Size persistent = 0;
  Size unrepaired = 0;  ///< products that ended `failed`
  Size unchecked = 0;
  Size suspicions_cleared = 0;
  Size injected = 0;
  double flops = 0;
  double seconds = 0;

  [[nodiscard]] Size faults() const { return transient + persistent; }
  ScreenTally& operator+=(const ScreenTally& other);
};

/// From the best to the worst.
enum class ScreenVerdict : std::uint8_t {
  passed,
  incomplete,  ///< it could not be opened, lacked memory, ran nothing, or missed a rehearsal
  transient,
  broken,  ///< it hung, failed under load, or gave NaN or Inf for finite operands
  persistent,
};

[[nodiscard]] std::string_view name_of(ScreenVerdict verdict);

/// What is known of one device so far.
struct DeviceRecord {
  static constexpr std::size_t most_events = 20;

  enum class State : std::uint8_t { running, finished, stopped, lost, hung };

  struct Line {
    std::string name;
    ScreenTally tally;
  };

  std::string name;
  std::string description{};
  std::string uuid{};  ///< empty if it could not be opened
  std::vector<Line> lines{};
  std::vector<Event> events{};  ///< the first `most_events`
  State state = State::running;
  std::string message{};  ///< why it did not finish

  [[nodiscard]] ScreenTally total() const;
  [[nodiscard]] ScreenVerdict verdict() const;
};

using DeviceRecords = std::vector<DeviceRecord>;

/// The worst of them; `incomplete` if there is none.
[[nodiscard]] ScreenVerdict verdict_on(const DeviceRecords& records);

/// Screens all candidates at the same time. `watch` runs on the calling thread, ten times a second and at the
/// end. The thread of a device that has hung is left running.
[[nodiscard]] DeviceRecords screen_all(const std::vector<Candidate>& candidates, const ScreenPlan& plan,
                                       const std::function<void(const DeviceRecords&)>& watch);

}  // namespace checkmat::cli
