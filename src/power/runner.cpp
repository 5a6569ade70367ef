#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

#include <checkmat/core/error.hpp>
#include <checkmat/power/pacer.hpp>
#include <checkmat/power/runner.hpp>

#include "ranges.hpp"

namespace checkmat {

struct PowerRunner::State {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  /// A sound sensor may take this long, whatever the period.
  static constexpr double least_hang_s = 0.5;

  struct Entry {
    std::vector<PowerState> states;
    Size faults = 0;
    bool parked = false;
    int applied = static_cast<int>(states.size()) - 1;  ///< the state that the actuator last set

    /// The lowest state that allows as much as this limit.
    [[nodiscard]] int state_at(double limit_w) const {
      std::size_t k = 0;
      while (k + 1 < states.size() && states[k].limit_w < limit_w - 0.5) ++k;
      return k == 0 && parked ? parked_state : static_cast<int>(k);
    }
  };

  struct Outcome {
    Observations observations;
    Decision decision;
    std::exception_ptr error;
  };

  class StepUnderWay {
   public:
    explicit StepUnderWay(State& state) : state_{&state} { mark(Clock::now()); }
    StepUnderWay(const StepUnderWay&) = delete;
    StepUnderWay& operator=(const StepUnderWay&) = delete;
    ~StepUnderWay() { mark({}); }

   private:
    void mark(std::optional<Clock::time_point> since) {
      const std::scoped_lock lock{state_->mutex};
      state_->stepping_since = since;
    }

    State* state_;
  };

  explicit State(const GovernorOptions& options) : governor{{}, options}, pacer{options.period_s} {}

  /// Keeps the first exception.
  static void attempt(std::exception_ptr& error, const std::function<void()>& action) {
    try {
      action();
    } catch (...) {
      if (!error) error = std::current_exception();
    }
  }

  [[nodiscard]] std::vector<DeviceObservation> blank_observations() {
    const std::scoped_lock lock{mutex};
    std::vector<DeviceObservation> blank;
    blank.reserve(entries.size());
    for (const auto& [id, entry] : entries) blank.push_back({.id = id});
    return blank;
  }

  [[nodiscard]] std::vector<DeviceObservation> sense(std::exception_ptr& error) {
    std::vector<DeviceObservation> blank = blank_observations();
    attempt(error, [&] {
      std::vector<DeviceObservation> filled = blank;
      sensor->read(filled);
      blank = std::move(filled);
    });
    return blank;
  }

  [[nodiscard]] std::map<std::string, std::optional<double>> read_limits(std::exception_ptr& error) {
    std::map<std::string, std::optional<double>> limits;
    if (!actuator) return limits;
    for (const DeviceObservation& device : blank_observations())
      attempt(error, [&] { limits[device.id] = actuator->limit_w(device.id); });
    return limits;
  }

  /// Completes the observations, and decides. The caller holds `mutex`.
  void decide(Observations& seen) {
    std::erase_if(seen.devices,
                  [&](const DeviceObservation& device) { return !entries.contains(device.id); });
    // The sensor's interval has just ended, so the pacer's ends here too.
    pacer.observe(seen.devices);
    const Clock::time_point now = Clock::now();
    seen.elapsed_s = Seconds{now - stepped.value_or(now)}.count();
    stepped = now;
    for (DeviceObservation& device : seen.devices)
      device.faults += std::exchange(entries.at(device.id).faults, 0);
    seen.backlog = backlog;
    if (backlog) seen.arrived = std::exchange(arrived, 0);
    latest = governor.step(seen);
    for (const DeviceDecision& device : latest.devices) entries.at(device.id).parked = device.parked();
  }

  Outcome step() {
    const std::scoped_lock one_step{step_mutex};
    const StepUnderWay under_way{*this};
    Outcome outcome;
    std::map<std::string, std::optional<double>> limits = read_limits(outcome.error);
    outcome.observations.devices = sense(outcome.error);
    {
      const std::scoped_lock lock{mutex};
      for (DeviceObservation& device : outcome.observations.devices) {
        if (went_blind) device.power_w.reset();  // it is the mean over more than this step
        const auto entry = entries.find(device.id);
        const std::optional<double> limit_w = limits[device.id];
        if (limit_w && entry != entries.end()) device.state = entry->second.state_at(*limit_w);
      }
      went_blind = false;
      decide(outcome.observations);
      outcome.decision = latest;
    }
    if (actuator) attempt(outcome.error, [&] { actuator->apply(outcome.decision); });
    const std::scoped_lock lock{mutex};
    for (const DeviceDecision& device : outcome.decision.devices) {
      if (const auto entry = entries.find(device.id); entry != entries.end())
        entry->second.applied = std::max(device.state, 0);
    }
    pacer.apply(latest);
    return outcome;
  }

  /// While the sensor or the actuator hangs, the workers decide without them. The caller holds `mutex`.
  void step_blind_if_due() {
    const GovernorOptions& options = governor.options();
    const Clock::time_point now = Clock::now();
    if (!stepping_since || !stepped || Seconds{now - *stepped}.count() < options.period_s ||
        Seconds{now - *stepping_since}.count() < std::max(options.stale_after_s, least_hang_s))
      return;
    Observations seen;
    for (const DeviceDecision& device : latest.devices) {
      const auto entry = entries.find(device.id);
      if (entry == entries.end()) continue;
      const int applied = entry->second.applied;
      seen.devices.push_back(
          {.id = device.id, .state = applied == 0 && device.parked() ? parked_state : applied});
    }
    went_blind = true;
    decide(seen);
    pacer.apply(latest);
  }

  void loop(const std::stop_token& stop, const StepHandler& on_step, double period_s) {
    std::mutex unshared;
    std::unique_lock lock{unshared};
    std::condition_variable_any wake;
    looping = std::this_thread::get_id();
    leaving = false;
    while (!leaving && !wake.wait_for(lock, stop, Seconds{period_s}, [&] { return stop.stop_requested(); })) {
      attempt(thread_error, [&] {
        const Outcome outcome = step();
        if (!thread_error) thread_error = outcome.error;
        if (on_step) on_step(outcome.observations, outcome.decision);
      });
    }
    looping = std::thread::id{};
  }

  std::mutex mutex;  ///< for this group; never held while the sensor or the actuator is called
  Governor governor;
  std::map<std::string, Entry> entries;
  std::optional<double> backlog;
  double arrived = 0;
  Decision latest;
  std::optional<Clock::time_point> stepped;
  std::optional<Clock::time_point> stepping_since;
  bool went_blind = false;

  std::mutex step_mutex;
  std::shared_ptr<PowerSensor> sensor;
  std::shared_ptr<PowerActuator> actuator;
  Pacer pacer;

  std::exception_ptr thread_error;
  std::atomic<std::thread::id> looping;
  bool leaving = false;  ///< on_step has called stop()
  std::jthread thread;   ///< last, so that it ends first
};

PowerRunner::PowerRunner(const std::vector<PowerDevice>& devices, std::shared_ptr<PowerSensor> sensor,
                         std::shared_ptr<PowerActuator> actuator, const GovernorOptions& options) {
  if (!sensor) throw InvalidArgument{"sensor", "is null"};
  GovernorOptions paced = options;
  paced.pacing = true;
  state_ = std::make_unique<State>(paced);
  state_->sensor = std::move(sensor);
  state_->actuator = std::move(actuator);
  for (const PowerDevice& device : devices) add_device(device);
}

PowerRunner::~PowerRunner() = default;

Decision PowerRunner::step() {
  State::Outcome outcome = state_->step();
  if (outcome.error) std::rethrow_exception(outcome.error);
  return std::move(outcome.decision);
}

void PowerRunner::start(StepHandler on_step) {
  if (state_->thread.joinable()) throw InvalidArgument{"start", "the runner has been started already"};
  step();
  state_->thread = std::jthread{
      [state = state_.get(), on_step = std::move(on_step), period_s = state_->governor.options().period_s](
          const std::stop_token& stop) { state->loop(stop, on_step, period_s); }};
}

void PowerRunner::stop() {
  if (state_->looping == std::this_thread::get_id()) {
    state_->leaving = true;
    return;
  }
  state_->thread = {};
  if (state_->thread_error) std::rethrow_exception(std::exchange(state_->thread_error, nullptr));
}

bool PowerRunner::run(const std::string& id, const std::function<void()>& work, double amount) {
  {
    const std::scoped_lock lock{state_->mutex};
    if (!state_->entries.contains(id)) throw InvalidArgument{"id", "no device '" + id + "' has been added"};
    state_->step_blind_if_due();
  }
  if (!state_->pacer.run(id, work, amount)) return false;
  const std::scoped_lock lock{state_->mutex};
  if (state_->backlog) state_->backlog = std::max(*state_->backlog - amount, 0.0);
  return true;
}

void PowerRunner::submit(double amount) {
  const std::scoped_lock lock{state_->mutex};
  const double backlog = state_->backlog.value_or(0);
  detail::require_range("amount", amount, 0, detail::most_magnitude - std::max(backlog, state_->arrived));
  state_->backlog = backlog + amount;
  state_->arrived += amount;
}

void PowerRunner::withdraw(double amount) {
  detail::require_range("amount", amount, 0, detail::most_magnitude);
  const std::scoped_lock lock{state_->mutex};
  if (state_->backlog) state_->backlog = std::max(*state_->backlog - amount, 0.0);
}

void PowerRunner::report(const Event& event) {
  const std::scoped_lock lock{state_->mutex};
  if (const auto found = state_->entries.find(event.uuid); found != state_->entries.end())
    ++found->second.faults;
}

void PowerRunner::set_cap(std::optional<double> cap_w) {
  const std::scoped_lock lock{state_->mutex};
  state_->governor.set_cap(cap_w);
}

void PowerRunner::add_device(const PowerDevice& device) {
  if (!state_->actuator && device.states.size() > 1)
    throw InvalidArgument{"actuator", "is needed to choose between the states of '" + device.id + "'"};
  const std::scoped_lock lock{state_->mutex};
  state_->governor.add_device(device);
  state_->entries[device.id] = {device.states};
}

void PowerRunner::remove_device(const std::string& id) {
  {
    const std::scoped_lock lock{state_->mutex};
    state_->governor.remove_device(id);
    state_->entries.erase(id);
  }
  if (!state_->actuator) return;
  // The actuator is called by one thread at a time.
  const std::scoped_lock between_steps{state_->step_mutex};
  state_->actuator->release(id);
}

Decision PowerRunner::decision() const {
  const std::scoped_lock lock{state_->mutex};
  return state_->latest;
}

}  // namespace checkmat
