#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include <checkmat/power/governor.hpp>

namespace checkmat {

/// The actuator that needs no privilege: it leaves gaps in the caller's own work, so that each device is busy
/// for no more than its duty. Any thread may call it.
class Pacer {
 public:
  /// run() waits for at most `patience_s`.
  explicit Pacer(double patience_s = 1);

  /// Takes each device's duty. A device that is not in the decision gets no work, as before the first one.
  void apply(const Decision& decision);

  /// Waits for the device's turn and calls `work`, which must block until the device has done `amount`.
  /// False, without the call, if the turn did not come in time. Work that throws does not count as done.
  [[nodiscard]] bool run(const std::string& id, const std::function<void()>& work, double amount = 1);

  /// Fills in `busy` and `work_done` since the device was last asked for.
  void observe(std::span<DeviceObservation> devices);

 private:
  using Clock = std::chrono::steady_clock;

  /// A token bucket: credit accrues at the duty, and is spent while any work runs.
  struct Account {
    Clock::time_point updated = Clock::now();
    double duty = 0;
    double credit_s = 0;
    int running = 0;
    double elapsed_s = 0;
    double busy_s = 0;
    double done = 0;
  };

  Account& settled(const std::string& id);
  void finish(const std::string& id, double amount);

  double patience_s_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::unordered_map<std::string, Account> accounts_;
};

}  // namespace checkmat
