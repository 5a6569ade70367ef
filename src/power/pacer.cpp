#include <algorithm>

#include <checkmat/power/pacer.hpp>

#include "ranges.hpp"

namespace checkmat {
namespace {

/// Enough to make up for a late wake-up, and too little to show in a step's power.
constexpr double most_credit_s = 0.005;

using Seconds = std::chrono::duration<double>;

}  // namespace

Pacer::Pacer(double patience_s) : patience_s_{patience_s} {
  detail::require_range("patience_s", patience_s, 0, detail::most_seconds);
}

/// The account, brought up to now. The caller holds the lock.
Pacer::Account& Pacer::settled(const std::string& id) {
  Account& account = accounts_[id];
  const Clock::time_point now = Clock::now();
  const double seconds = Seconds{now - account.updated}.count();
  const double busy_s = account.running > 0 ? seconds : 0;
  account.updated = now;
  account.elapsed_s += seconds;
  account.busy_s += busy_s;
  account.credit_s = std::min(account.credit_s + account.duty * seconds - busy_s, most_credit_s);
  return account;
}

void Pacer::apply(const Decision& decision) {
  for (const DeviceDecision& device : decision.devices) detail::require_range("duty", device.duty, 0, 1);
  const std::scoped_lock lock{mutex_};
  for (const auto& [id, account] : accounts_) settled(id).duty = 0;
  for (const DeviceDecision& device : decision.devices) {
    Account& account = settled(device.id);
    account.duty = device.duty;
    if (device.duty >= 1) account.credit_s = most_credit_s;  // it is not paced, so it owes nothing
  }
  changed_.notify_all();
}

bool Pacer::run(const std::string& id, const std::function<void()>& work, double amount) {
  detail::require_range("amount", amount, 0, detail::most_magnitude);
  {
    std::unique_lock lock{mutex_};
    const Clock::time_point asked = Clock::now();
    Account* account = &settled(id);
    for (; account->duty <= 0 || account->credit_s < 0; account = &settled(id)) {
      const double left_s = patience_s_ - Seconds{account->updated - asked}.count();
      if (left_s <= 0) return false;
      changed_.wait_for(
          lock, Seconds{account->duty > 0 ? std::min(-account->credit_s / account->duty, left_s) : left_s});
    }
    ++account->running;
  }
  try {
    work();
  } catch (...) {
    finish(id, 0);
    throw;
  }
  finish(id, amount);
  return true;
}

void Pacer::finish(const std::string& id, double amount) {
  const std::scoped_lock lock{mutex_};
  Account& account = settled(id);
  --account.running;
  account.done += amount;
}

void Pacer::observe(std::span<DeviceObservation> devices) {
  const std::scoped_lock lock{mutex_};
  for (DeviceObservation& device : devices) {
    Account& account = settled(device.id);
    device.busy = account.elapsed_s > 0 ? account.busy_s / account.elapsed_s : 0;
    device.work_done = account.done;
    account.elapsed_s = account.busy_s = account.done = 0;
  }
}

}  // namespace checkmat
