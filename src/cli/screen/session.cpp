#include "session.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <ranges>
#include <thread>
#include <utility>

#include <checkmat/check/detail/digest.hpp>
#include <checkmat/core/error.hpp>

#include "cli/console.hpp"

namespace checkmat::cli {
namespace {

/// The screen of one device. run() is for its own thread, and look() for the one that watches.
class Screener {
 public:
  Screener(Candidate candidate, const ScreenPlan& plan)
      : candidate_{std::move(candidate)}, plan_{plan}, record_{.name = candidate_.name}, shown_{record_} {}

  void run() {
    try {
      const Rig rig = candidate_.open();
      record_.description = rig.description;
      record_.uuid = rig.uuid;
      publish();
      load(rig.furnish([this](const Event& event) { hear(event); }));
      record_.state = State::finished;
    } catch (const DeviceError& error) {
      // Before the first product the cause may as well be the driver, the build or another process.
      record_.state = record_.total().products > 0 ? State::lost : State::stopped;
      record_.message = error.what();
    } catch (const std::exception& error) {
      record_.state = State::stopped;
      record_.message = error.what();
    }
    publish();
  }

  /// The record as it stands, once the screen has ended or `until` has come.
  DeviceRecord look(std::chrono::steady_clock::time_point until) {
    std::unique_lock lock{mutex_};
    ended_.wait_until(lock, until, [&] { return shown_.state != State::running; });
    // A long gap between two looks is time in which the whole process was suspended.
    silence_ += std::min(std::exchange(since_look_, {}).seconds(), 1.0);
    if (shown_.state == State::running && silence_ > plan_.patience) {
      shown_.state = State::hung;
      shown_.message = "it finished nothing in " + std::to_string(std::lround(plan_.patience)) + " s";
    }
    return shown_;
  }

 private:
  using State = DeviceRecord::State;

  /// Most rehearsed faults are found, so that this many misses are no accident.
  static constexpr Size most_misses = 100;

  /// The workload that has had the least time goes next. Each runs at least once, and finds at least one
  /// fault of a rehearsal, however short the time.
  void load(const Workloads& workloads) {
    if (workloads.empty()) throw Error{"it has no such precision"};
    // A fault in the set-up has a line of its own, which stays first.
    const std::size_t first = record_.lines.size();
    for (const auto& workload : workloads) record_.lines.push_back({workload->name(), {}});
    const Stopwatch clock;
    for (;;) {
      const bool in_time = clock.seconds() < plan_.seconds;
      line_ = nullptr;
      for (auto& line : record_.lines | std::views::drop(first)) {
        const bool owed = line.tally.products == 0 || (rehearses(line.tally) && line.tally.faults() == 0);
        if ((in_time || owed) && (!line_ || line.tally.seconds < line_->tally.seconds)) line_ = &line;
      }
      if (!line_) return;
      const auto number = static_cast<std::size_t>(line_ - record_.lines.data()) - first;
      const Stopwatch turn;
      take_turn(*workloads[number], number);
      line_->tally.seconds += turn.seconds();
      publish();
    }
  }

  /// The checks find errors above their floor, whether they repeat or not. A second product of the same
  /// operands must then have the same bits, which finds any error that does not repeat.
  void take_turn(Workload& workload, std::size_t number) {
    ScreenTally& tally = line_->tally;
    if (rehearses(tally) && tally.faults() == 0 && tally.repeats + tally.unchecked >= most_misses)
      throw Error{line_->name + " found none of the injected faults"};
    const std::uint64_t seed = detail::scramble(detail::scramble(detail::scramble(plan_.seed) + number) +
                                                static_cast<std::uint64_t>(tally.products));
    workload.draw(seed);
    const auto injector = injector_for(tally, seed);
    const auto again = injector && injector->options().persistent ? injector_for(tally, seed) : nullptr;
    const bool clean = multiply(workload, 0, injector);
    if (injector) tally.injected += injector->faults_injected();
    if (!clean || !multiply(workload, 1, again)) return;  // a repair need not give the same bits

    ++tally.repeats;
    if (const Size words = workload.differences(); words > 0) {
      hear({.operation = "screen",
            .site = Site::output,
            .uuid = record_.uuid,
            .message = "two products of the same operands differ in " + std::to_string(words) +
                       (words == 1 ? " word" : " words")});
    }
  }

  /// Returns whether the product was `clean`.
  bool multiply(Workload& workload, std::size_t result, std::shared_ptr<Injector> injector) {
    ScreenTally& tally = line_->tally;
    const ScreenTally before = tally;
    const auto [report, checksums, flops] = workload.multiply(result, std::move(injector));
    ++tally.products;
    tally.checksums += checksums;
    tally.flops += flops;
    tally.suspicions_cleared += report.suspicions_cleared;
    tally.unchecked += report.status == Status::unchecked ? 1 : 0;
    tally.unrepaired += report.ok() ? 0 : 1;
    // The verdict must not hang on the handler alone.
    if (report.status == Status::corrected && tally.faults() == before.faults()) ++tally.transient;
    if (!report.ok() && tally.persistent == before.persistent) ++tally.persistent;
    return report.status == Status::clean;
  }

  [[nodiscard]] bool rehearses(const ScreenTally& tally) const {
    return plan_.rehearsal && tally.faults() < plan_.rehearsal->count;
  }

  [[nodiscard]] std::shared_ptr<Injector> injector_for(const ScreenTally& tally, std::uint64_t seed) const {
    if (!rehearses(tally)) return nullptr;
    FaultOptions fault = *plan_.rehearsal;
    fault.count = 1;
    fault.seed = seed;
    fault.site = fault.site.value_or(seed % 2 == 0 ? Site::compute : Site::output);
    return std::make_shared<Injector>(fault);
  }

  void hear(Event event) {
    if (!line_) line_ = &record_.lines.emplace_back(DeviceRecord::Line{"set-up", {}});
    ++(event.persistent ? line_->tally.persistent : line_->tally.transient);
    if (record_.events.size() == DeviceRecord::most_events) return;
    event.message = record_.name + ", " + line_->name + ": " + event.message;
    record_.events.push_back(std::move(event));
  }

  void publish() {
    const std::scoped_lock lock{mutex_};
    if (shown_.state == State::hung) return;
    shown_ = record_;
    silence_ = 0;
    if (shown_.state != State::running) ended_.notify_all();
  }

  Candidate candidate_;
  ScreenPlan plan_;
  DeviceRecord record_;
  DeviceRecord::Line* line_ = nullptr;  ///< whose turn it is

  std::mutex mutex_;  ///< guards the rest
  std::condition_variable ended_;
  DeviceRecord shown_;
  Stopwatch since_look_;
  double silence_ = 0;  ///< the seconds since anything was shown
};

}  // namespace

ScreenTally& ScreenTally::operator+=(const ScreenTally& other) {
  products += other.products;
  checksums += other.checksums;
  repeats += other.repeats;
  transient += other.transient;
  persistent += other.persistent;
  unrepaired += other.unrepaired;
  unchecked += other.unchecked;
  suspicions_cleared += other.suspicions_cleared;
  injected += other.injected;
  flops += other.flops;
  seconds += other.seconds;
  return *this;
}

std::string_view name_of(ScreenVerdict verdict) {
  constexpr std::array<std::string_view, 5> names{"passed", "incomplete", "transient", "broken",
                                                  "persistent"};
  return names.at(static_cast<std::size_t>(verdict));
}

ScreenTally DeviceRecord::total() const {
  ScreenTally sum;
  for (const Line& line : lines) sum += line.tally;
  return sum;
}

ScreenVerdict DeviceRecord::verdict() const {
  const ScreenTally sum = total();
  if (sum.persistent > 0) return ScreenVerdict::persistent;
  if (state == State::lost || state == State::hung || sum.unchecked > 0) return ScreenVerdict::broken;
  if (sum.transient > 0) return ScreenVerdict::transient;
  return state == State::finished && sum.repeats > 0 ? ScreenVerdict::passed : ScreenVerdict::incomplete;
}

ScreenVerdict verdict_on(const DeviceRecords& records) {
  ScreenVerdict worst = records.empty() ? ScreenVerdict::incomplete : ScreenVerdict::passed;
  for (const DeviceRecord& record : records) worst = std::max(worst, record.verdict());
  return worst;
}

DeviceRecords screen_all(const std::vector<Candidate>& candidates, const ScreenPlan& plan,
                         const std::function<void(const DeviceRecords&)>& watch) {
  std::vector<std::shared_ptr<Screener>> screeners;
  std::vector<std::jthread> threads;
  for (const Candidate& candidate : candidates) {
    screeners.push_back(std::make_shared<Screener>(candidate, plan));
    threads.emplace_back([screener = screeners.back()] { screener->run(); });
  }
  DeviceRecords records;
  do {
    const auto until = std::chrono::steady_clock::now() + std::chrono::milliseconds{100};
    records.clear();
    for (const auto& screener : screeners) records.push_back(screener->look(until));
    watch(records);
  } while (std::ranges::count(records, DeviceRecord::State::running, &DeviceRecord::state) > 0);
  for (std::size_t k = 0; k < threads.size(); ++k) {
    if (records[k].state == DeviceRecord::State::hung) threads[k].detach();
  }
  return records;
}

}  // namespace checkmat::cli
